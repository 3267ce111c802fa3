# Molecule shapes: musk or not (2 classes)
name: musk
