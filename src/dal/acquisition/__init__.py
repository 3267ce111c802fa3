"""Bayesian optimisation: acquisition functions, the candidates they score, and batches."""
