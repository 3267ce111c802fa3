# Bayesian optimisation by noisy expected improvement, for any goals and limits
name: improvement
