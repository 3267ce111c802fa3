# For goals: the expected improvement, or the expected gain in hypervolume
name: improvement
