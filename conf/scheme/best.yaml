# The better of A and B on validation
name: best
