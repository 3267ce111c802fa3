# @package _global_
# The TUTOR paper's recipe from 4,000 labels down to 250, on a fixed test set
# For: the papers
defaults:
  - tutor

datasets: [covertype, letter, musk, pendigits, satimage]
repeats: 1
sampler:
  rows: 30000
tutor:
  labelled: 4000
variants:
  all labels: {}
  a half: { tutor: { share: 0.5 } }
  a quarter: { tutor: { share: 0.25 } }
  an eighth: { tutor: { share: 0.125 } }
  a sixteenth: { tutor: { share: 0.0625 } }
