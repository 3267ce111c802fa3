# @package _global_
# Our default against random on four tables, with the labels that random needs
datasets: [kegg, sgemm, protein, bike]
repeats: 5
active:
  initial: 256
  batch: 256
  pool: 12000
  test: 5000
  random_until: 3
