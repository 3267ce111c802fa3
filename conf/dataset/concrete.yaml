# Concrete mixes: the compressive strength (campaign, maximise)
name: concrete
