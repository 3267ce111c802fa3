# A smoothed mixture on the columns' ranks, for sharing: the default of dal synth
name: copula
