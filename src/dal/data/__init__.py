"""Reading, column types, encoding, splits, public sets and test functions."""
