# The largest fall in total variance, on a gradient sketch
name: bait
