"""Batched and sparse networks, and the one trainer."""
