# The midpoint voltage of a push-pull circuit, from 6 inputs (regression)
name: otl_circuit
