# @package _global_
# The MCDUE paper's scatter of standard deviation against error
# For: the papers
defaults:
  - mcdue

protocol: uncertainty
datasets: [ct, news, kegg]
baselines: []
repeats: 3
active:
  rounds: 0
