# Whichever of normal, mixture and kde gives the network that validates best
name: best
integrity: true
