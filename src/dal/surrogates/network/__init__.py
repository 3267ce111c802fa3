"""A dropout network as a surrogate, with its posterior and its intervals."""
