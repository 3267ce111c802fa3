# Draws around small groups of like rows, kept away from each real one: the default of dal synth
name: local
