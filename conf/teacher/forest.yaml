# The paper's: hard labels from the random forest that validates best
name: forest
soft: false
