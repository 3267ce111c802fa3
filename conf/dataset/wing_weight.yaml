# The weight of an aircraft's wing, from 10 inputs (regression)
name: wing_weight
