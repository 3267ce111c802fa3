# @package _global_
# A 100-100 network trained on synthetic rows alone, against DNN 1
defaults:
  - tutor

tutor:
  sharing: true
