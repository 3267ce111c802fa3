# @package _global_
# Our recipe for a small network, on one table
# For: a comparison, on any data
defaults:
  - override /dataset: covertype

protocol: tutor
