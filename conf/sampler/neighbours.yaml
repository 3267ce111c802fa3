# Real rows mixed with their neighbours: for training, never for sharing
name: neighbours
