# @package _global_
# The MCDUE paper's protocol, against random and max-min
# For: the papers
defaults:
  - override /model: paper
  - override /strategy: mcdue

repeats: 5
baselines: [random, maxmin]
dataset:
  task: regression
strategy:
  passes: 25
  dropout: 0.5
active:
  initial: 0.2
  pool: 0.6
  test: 0.2
  batch: 0.02
  rounds: 10
