# Core-set: the farthest rows in the network's last hidden layer
name: coreset
