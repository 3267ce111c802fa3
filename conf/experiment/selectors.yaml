# @package _global_
# Our selector against LCMD, with one network and one sketch
# For: our own studies
defaults:
  - label_savings
  - override /surrogate: network

baselines: [random, lcmd]
datasets: [kegg, sgemm, protein, bike]
repeats: 5
model:
  form: fixed
strategy:
  sketch: 512
active:
  batch: 512
  rounds: 3
  random_until: 1
