"""Stacked and sparse networks, the one trainer, costs, saving and export."""
