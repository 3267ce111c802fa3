# @package _global_
# What a person would wait for
budget: laptop
