# @package _global_
# Our default against random on seven tables, with the labels that random needs
# For: our own studies
datasets: [kegg, sgemm, protein, bike, cpu_act, house_16h, wind]
repeats: 3
active:
  initial: 256
  batch: 256
  pool: 12000
  test: 5000
  fit_sizes: true
  random_until: 3
