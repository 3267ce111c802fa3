# The time of a piston's cycle, from 7 inputs (regression)
name: piston
