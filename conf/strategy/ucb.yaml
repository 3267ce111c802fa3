# For one goal: the highest confidence bound
name: ucb
