# Friedman's function of 5 inputs, among 10 (regression)
name: friedman
