# @package _global_
# Whole campaigns in 31 kinds of simulated lab, with all that is printed held against the truth
# For: our own studies
protocol: labs
datasets: [
  noisy, window, wide, limited_sum, limit, trade_off, skewed, corner, rare_hit, mistyped, failed,
  one_by_one, plate, mixture, bounded, cliff, match, ratio, late, crossed,
  earlier, known_cost, shared, conditional, periodic, censored, known_noise, descriptors, phases,
  fidelity, curve,
]
repeats: 8
active:
  rounds: 16 # at most; a lab with batches of 8 has four
