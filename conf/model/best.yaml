# @package _global_
# Our network, with learned input scales, binned inputs and a link for amounts
model: {}
