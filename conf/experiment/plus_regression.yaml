# @package _global_
# Our recipe against DNN 1 on four numeric targets
defaults:
  - tutor_plus

datasets: [kegg, sgemm, protein, bike]
tutor:
  labelled: 1000
