# CTGAN, by its own package (the extra ctgan)
name: ctgan
integrity: true
