"""The Gaussian process surrogate."""
