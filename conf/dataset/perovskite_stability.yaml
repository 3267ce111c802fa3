# Mixtures of three perovskites: the instability (campaign, minimise)
name: perovskite_stability
