# For classes: the entropy of the predicted probabilities
name: entropy
