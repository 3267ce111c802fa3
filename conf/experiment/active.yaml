# @package _global_
# Active learning with our best strategy, network and training, against random
protocol: active
