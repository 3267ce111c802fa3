# @package _global_
# How often the 90% intervals hold, after labels were chosen actively or at random
# For: our own studies
defaults:
  - label_savings

datasets: [kegg, sgemm, protein, bike]
repeats: 2
active:
  batch: 384
  rounds: 3
  random_until: 1
  coverage: true
