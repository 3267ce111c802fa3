# @package _global_
# The TUTOR paper's samplers against CTGAN, on fewer labels (the extra ctgan)
# For: the papers
defaults:
  - tutor

datasets: [covertype, letter, pendigits]
repeats: 1
sampler:
  rows: 30000
tutor:
  share: 0.25
  shrink: none
variants:
  paper's samplers: {}
  ctgan: { sampler: { name: ctgan } }
