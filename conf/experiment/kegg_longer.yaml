# @package _global_
# Has MCDUE's network converged? The start of kegg_mcdue, with five times the steps
# For: the papers
defaults:
  - kegg_mcdue

repeats: 3
baselines: [random]
train:
  initial_steps: 40000
  steps: 15000
active:
  rounds: 3
