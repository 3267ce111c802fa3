# @package _global_
# The strategies for regression that need one network, on the same four tables
# For: a comparison, on any data
defaults:
  - label_savings

baselines: [random, mcdue, mcdue_diverse, maxdet, bait, maxmin]
datasets: [kegg, sgemm, protein, bike]
repeats: 2
active:
  batch: 512
  rounds: 2
  random_until: 1
