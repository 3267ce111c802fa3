# The default, which saved the most labels
name: best
