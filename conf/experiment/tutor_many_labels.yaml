# @package _global_
# The TUTOR paper's recipe from 4,000 labels down to 250, on a fixed test set
defaults:
  - tutor_data_need

datasets: [covertype, letter, musk, pendigits, satimage]
tutor:
  labelled: 4000
