# The medoids of gradient sketches, which is the default with networks
name: medoids
