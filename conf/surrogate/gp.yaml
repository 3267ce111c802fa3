# A Gaussian process, for numeric targets
name: gp
