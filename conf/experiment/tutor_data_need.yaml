# @package _global_
# The TUTOR paper's accuracy as the labels shrink, on a fixed test set
defaults:
  - tutor

datasets: [covertype, letter, pendigits, satimage, sensorless]
repeats: 1
sampler:
  rows: 30000
variants:
  all labels: {}
  a half: { tutor: { share: 0.5 } }
  a quarter: { tutor: { share: 0.25 } }
  an eighth: { tutor: { share: 0.125 } }
  a sixteenth: { tutor: { share: 0.0625 } }
