# @package _global_
# Our recipe against DNN 1 on nine tables
# For: our own studies
defaults:
  - tutor_plus

datasets: [adult, covertype, dna, letter, musk, pendigits, satimage, seizure, sensorless]
tutor:
  labelled: 1000
