# @package _global_
# The TUTOR paper's recipe on one table
# For: the papers
defaults:
  - override /dataset: covertype
  - override /sampler: best
  - override /teacher: forest
  - override /scheme: best

protocol: tutor
model:
  link: identity
sampler:
  rows: 100000
tutor:
  scaling: standard
  shrink: grow_and_prune
