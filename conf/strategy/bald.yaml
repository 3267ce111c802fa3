# For classes: the mutual information of the dropout passes
name: bald
