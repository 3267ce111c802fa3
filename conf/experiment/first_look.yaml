# @package _global_
# One example in under a minute: the lightest of 5,000 wings from a simulator, beside random search
# For: a first look
defaults:
  - override /dataset: wing_weight
protocol: best_rows
repeats: 8
dataset:
  rows: 5000
  minimize: [target]
active:
  initial: 10
  batch: 5
  rounds: 6
