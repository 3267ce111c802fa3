# @package _global_
# Our recipe's accuracy as the labels shrink, on a fixed test set
# For: our own studies
defaults:
  - plus_table

repeats: 1
variants:
  all labels: {}
  a half: { tutor: { share: 0.5 } }
  a quarter: { tutor: { share: 0.25 } }
  an eighth: { tutor: { share: 0.125 } }
  a sixteenth: { tutor: { share: 0.0625 } }
