# Pen strokes: digits (10 classes)
name: pendigits
