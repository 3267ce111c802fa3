# Mixtures of five dyes: the distance to a green (campaign, minimise)
name: colors_bob
