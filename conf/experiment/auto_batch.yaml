# @package _global_
# The automatic batch size beside fixed ones, at one label budget
# For: our own studies
datasets: [sgemm, bike]
baselines: []
repeats: 2
active:
  initial: 256
  pool: 12000
  test: 5000
  rounds: 100
  max_labels: 1792
variants:
  auto: { active: { batch: auto } }
  batch 128: { active: { batch: 128 } }
  batch 256: { active: { batch: 256 } }
  batch 768: { active: { batch: 768 } }
