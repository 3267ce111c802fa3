# @package _global_
# Our default for classes against random, margin and BALD
datasets: [letter, pendigits, satimage, covertype]
baselines: [random, margin, bald]
active:
  initial: 100
  batch: 100
  pool: 0.6
