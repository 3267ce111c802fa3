# Two networks and a Gaussian process, weighted by held-out labels
name: blend
