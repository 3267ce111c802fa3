# @package _global_
# The MCDUE paper's comparison on the KEGG table
# For: the papers
defaults:
  - mcdue
  - override /dataset: kegg

active:
  batch: 1000
