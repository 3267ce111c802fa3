# A synthetic and a real network, joined by a head
name: b
