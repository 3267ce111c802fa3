# Mixtures of three dyes: the distance to a green (campaign, minimise)
name: colors_n9
