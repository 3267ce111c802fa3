"""Row features, selectors, and the loop that simulates labelling."""
