# Satellite pixels: the type of soil (6 classes)
name: satimage
