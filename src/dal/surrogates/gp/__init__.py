"""A Gaussian process for few labels: a weighted mixture of members, fitted in stacks."""
