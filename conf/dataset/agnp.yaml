# Silver nanoparticles: the distance to a wanted spectrum (campaign, minimise)
name: agnp
