# @package _global_
# Our recipe for a small network, on one table
defaults:
  - override /dataset: covertype

protocol: tutor
