# @package _global_
# From 10 labels to 60, on six simulators and eleven lab tables, with the error that is printed
# For: our own studies
datasets: [
  borehole, wing_weight, piston, otl_circuit, friedman, ishigami,
  agnp, arylation_yield_cost, concrete, crossed_barrel, direct_arylation, hplc,
  perovskite_gap, photodegradation, redoxmers, steels, suzuki,
]
repeats: 10
active:
  initial: 10
  batch: 10
  rounds: 5
  pool: 2000
  test: 1000
  fit_sizes: true
  estimates: true
