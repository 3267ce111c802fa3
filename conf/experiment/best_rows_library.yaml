# @package _global_
# Screen a library of 10,000 molecules: 1% at random, then five batches of 1%
# For: our own studies
protocol: best_rows
datasets: [enamine10k]
repeats: 5
active:
  initial: 0.01
  batch: 0.01
  rounds: 5
