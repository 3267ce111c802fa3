# @package _global_
# Active learning with our best strategy, network and training, against random
# For: a comparison, on any data
protocol: active
