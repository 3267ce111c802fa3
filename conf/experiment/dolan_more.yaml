# @package _global_
# The MCDUE paper's one-round problems of random size, across its seven data sets
# For: the papers
defaults:
  - mcdue

protocol: dolan_more
datasets: [kegg, ct, news, sgemm, blog, year, rosenbrock2000]
baselines: [random, batch_maxmin]
repeats: 3 # problems for each data set
train:
  initial_steps: 4000
  steps: 1500
active:
  rounds: 1
