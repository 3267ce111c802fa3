# A Gaussian process for few labels and networks for many, from the labels at hand
name: auto
