# The largest posterior variance, on a gradient sketch
name: maxdet
