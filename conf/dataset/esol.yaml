# Molecules: the solubility in water (campaign, maximise)
name: esol
