"""Public data sets, downloads, test functions and splits. No torch."""
