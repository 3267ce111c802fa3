# Protein structures: the deviation from the native one (regression)
name: protein
