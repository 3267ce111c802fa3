# @package _global_
# The rows on which five networks disagree most
strategy:
  name: ensemble
model:
  members: 5
