# @package _global_
# The TUTOR paper's PCA on the continuous columns, at several compression ratios
# For: the papers
defaults:
  - tutor

datasets: [har, shar, musk, seizure]
repeats: 1
sampler:
  rows: 30000
tutor:
  shrink: none
variants:
  no PCA: {}
  2 times fewer: { tutor: { pca: 2 } }
  4 times fewer: { tutor: { pca: 4 } }
  16 times fewer: { tutor: { pca: 16 } }
