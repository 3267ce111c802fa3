# @package _global_
# The same by each campaign's first goal alone, as tools for one objective search
defaults:
  - best_rows
protocol: best_rows_first
