# @package _global_
# The papers' epochs and repeats: days on a CPU
budget: paper
repeats: 20
train:
  epochs: 10000
