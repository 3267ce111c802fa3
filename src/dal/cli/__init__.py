"""The command line: it parses, calls and prints. No other code knows Hydra or argv."""
