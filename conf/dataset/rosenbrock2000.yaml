# Rosenbrock's function in 2,000 dimensions (regression)
name: rosenbrock2000
