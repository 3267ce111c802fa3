# Rosenbrock's function in 10 dimensions (regression)
name: rosenbrock10
