# Bayesian optimisation by the upper confidence bound, for one goal
name: ucb
