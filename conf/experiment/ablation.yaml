# @package _global_
# Network shape, regularisation, dropout rate and number of passes, one at a time
# For: our own studies
defaults:
  - override /strategy: mcdue_diverse

model:
  form: fixed
datasets: [kegg, sgemm]
repeats: 2
active:
  initial: 256
  batch: 512
  rounds: 2
  pool: 12000
  test: 5000
variants:
  default: {}
  shape 64-64: { model: { hidden: [64, 64] } }
  shape 256-128-64: { model: { hidden: [256, 128, 64] } }
  no weight decay: { train: { weight_decay: 0 } }
  weight decay 2: { train: { weight_decay: 2 } }
  train with dropout 0: { model: { dropout: 0 }, strategy: { dropout: 0.05 } }
  train with dropout 0.5: { model: { dropout: 0.5 } }
  score with dropout 0.5: { strategy: { dropout: 0.5 } }
  8 passes: { strategy: { passes: 8 } }
  256 passes: { strategy: { passes: 256 } }
  restarts: { train: { warm_start: false } }
  no input scales: { train: { scale_gain: 0 } }
