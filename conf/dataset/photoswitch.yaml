# Photoswitch molecules: a transition's wavelength (campaign, maximise)
name: photoswitch
