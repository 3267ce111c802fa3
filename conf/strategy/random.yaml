# Rows at random
name: random
