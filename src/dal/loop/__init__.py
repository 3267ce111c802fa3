"""Running the user's program on suggested rows: the driver, its executors and its record."""
