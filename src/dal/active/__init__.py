"""Strategies: row features, selectors, acquisition, and one round of choosing."""
