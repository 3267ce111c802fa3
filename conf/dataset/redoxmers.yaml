# Molecules for flow batteries: three computed properties (campaign, three goals)
name: redoxmers
