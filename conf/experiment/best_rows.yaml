# @package _global_
# Find the best rows of 22 measured campaigns: 10 random rows, then ten batches of 5
# For: a comparison, on any data
protocol: best_rows
datasets:
  - arylation_yield_cost
  - crossed_barrel
  - direct_arylation
  - perovskite_gap
  - photodegradation
  - photoswitch
  - steels
  - alkox
  - autoam
  - colors_n9
  - esol
  - fullerenes
  - perovskite_stability
  - suzuki_tetrazole
  - agnp
  - concrete
  - hplc
  - redoxmers
  - suzuki
  - colors_bob
  - nickel_suzuki
  - opv_overlap
repeats: 10
active:
  initial: 10
  batch: 5
  rounds: 10
