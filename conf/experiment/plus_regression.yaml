# @package _global_
# Our recipe against DNN 1 on four numeric targets
# For: our own studies
defaults:
  - tutor_plus

datasets: [kegg, sgemm, protein, bike]
tutor:
  labelled: 1000
