# @package _global_
# A new task of eleven families, beside 30 rows from each of three others: six batches of 4
# For: a comparison, on any data
protocol: best_rows_first
datasets:
  - additives_by_plate
  - arylation_by_pair
  - arylation_by_temperature
  - borylation_by_electrophile
  - cn_coupling_by_pair
  - deoxyfluorination_by_alcohol
  - flow_suzuki_by_case
  - nickel_ligands_by_pair
  - photodegradation_by_polymer
  - pipetting_by_liquid
  - suzuki_by_pair
repeats: 10
baselines: []
active:
  batch: 4
  rounds: 6
variants:
  earlier campaigns: {}
  cold start: {active: {earlier_rows: 0}}
  shuffled: {active: {earlier_shuffled: true}}
