# @package _global_
# Every strategy for regression, on the same four tables
defaults:
  - label_savings

baselines: [random, mcdue, mcdue_diverse, maxdet, bait, ensemble, maxmin]
repeats: 2
active:
  batch: 512
  rounds: 2
  random_until: 1
