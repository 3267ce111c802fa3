# @package _global_
# Our default for classes against random, margin and BALD
# For: a comparison, on any data
datasets: [letter, pendigits, satimage, covertype]
baselines: [random, margin, bald]
repeats: 2
active:
  rounds: 4
  initial: 100
  batch: 100
  pool: 0.6
