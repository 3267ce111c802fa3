# @package _global_
# A one-minute comparison on a built-in function
# For: a first look
repeats: 5
baselines: [random, mcdue, maxmin]
model:
  hidden: [256, 128]
  dropout: 0.02 # the function has no noise
active:
  initial: 64
  batch: 64
  pool: 8000
