# The default: improvement for goals, and otherwise variance or, with networks, medoids
name: best
