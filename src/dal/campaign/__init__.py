"""`Campaign`, with its measurements, goals and search spaces."""
