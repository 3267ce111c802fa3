# The network of the group model
name: network
