# @package _global_
# The MCDUE paper's 256-128-64 network, with dropout 0.5 and warm starts
surrogate:
  name: network
model:
  hidden: [256, 128, 64]
  activation: leaky_relu
  dropout: 0.5
  members: 1
  scaling: standard
  bins: 0
  link: identity
  form: fixed
train:
  l2: 1.0e-5
  weight_decay: 0
  scale_gain: 0
  # The paper names no optimiser or minibatch.
  batch_size: 256
  lr: 2.0e-3
  initial_steps: 8000
  steps: 3000
  min_epochs: 0
