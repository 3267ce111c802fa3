# @package _global_
# Our recipe with one ingredient taken out at a time
# For: our own studies
defaults:
  - plus_table

datasets: [adult, covertype, letter, satimage, sensorless]
repeats: 1
variants:
  everything: {}
  the paper's forest as teacher: { teacher: { name: forest } }
  hard labels: { teacher: { soft: false } }
  the paper's KDE as sampler: { sampler: { name: kde } }
  standard scaling: { tutor: { scaling: standard } }
