# @package _global_
# Have TUTOR's networks converged? The first repeat of tutor_table, with three times the steps
# For: the papers
defaults:
  - tutor_table

datasets: [adult, covertype, letter, pendigits, satimage]
repeats: 1
tutor:
  effort: 3
  sharing: false
