# Four Suzuki couplings in flow (family, maximise)
name: flow_suzuki_by_case
