"""Models of a target that know their own uncertainty, with validation and intervals."""
