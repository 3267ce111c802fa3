# As maxmin, strategy.k rows at a step
name: batch_maxmin
