# @package _global_
# Seconds: enough to show that a run works, and no more
budget: smoke
repeats: 2
train:
  steps: 60
  initial_steps: null
  min_epochs: 0
active:
  rounds: 2
sampler:
  rows: 2000
  epochs: 2
growth:
  iterations: 3
tutor:
  effort: 0.05
