"""What a fitted state shows: best rows, expected gain, importance, effects and progress."""
