# A direct arylation: its yield and its cost (campaign, two goals)
name: arylation_yield_cost
