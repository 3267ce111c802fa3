# The schema (src/dal/settings.py) holds every default. Each file here holds only its differences.
defaults:
  - schema
  - dataset: friedman
  - surrogate: auto
  - model: best
  - strategy: best
  - sampler: neighbours
  - teacher: blend
  - scheme: student
  - experiment: demo
  - budget: laptop
  - _self_
