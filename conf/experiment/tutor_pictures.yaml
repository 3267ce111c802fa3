# @package _global_
# The TUTOR paper's t-SNE of synthetic rows, and AIC against mixture components
# For: the papers
defaults:
  - tutor

protocol: pictures
datasets: [har, satimage, pendigits]
repeats: 1
