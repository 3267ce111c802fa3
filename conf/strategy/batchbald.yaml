# For classes: BatchBALD, the joint mutual information of a batch
name: batchbald
