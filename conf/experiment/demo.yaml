# @package _global_
# A one-minute comparison on a built-in function
defaults:
  - override /dataset: borehole

repeats: 5
baselines: [random, mcdue, maxmin]
active:
  initial: 64
  batch: 64
  pool: 8000
