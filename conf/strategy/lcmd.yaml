# LCMD on a gradient sketch
name: lcmd
