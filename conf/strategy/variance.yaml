# The largest fall in posterior variance over all rows, with any surrogate
name: variance
