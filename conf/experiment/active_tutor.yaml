# @package _global_
# Random or active labels, each with a plain or a tutored network
# For: our own studies
protocol: active_tutor
datasets: [sgemm, bike, letter]
repeats: 2
active:
  initial: 200
  batch: 200
  rounds: 4
  pool: 0.6
