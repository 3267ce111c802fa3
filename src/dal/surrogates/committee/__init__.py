"""A committee of quick learners: the surrogate for classes, and TUTOR's blended teacher."""
