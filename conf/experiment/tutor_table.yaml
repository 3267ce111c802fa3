# @package _global_
# The TUTOR paper's main table, and its sharing study, on nine tables
# For: the papers
defaults:
  - tutor

datasets: [adult, covertype, dna, letter, musk, pendigits, satimage, seizure, sensorless]
tutor:
  labelled: 1000
  sharing: true
