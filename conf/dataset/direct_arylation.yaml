# A direct arylation, with reagents as SMILES: the yield (campaign, maximise)
name: direct_arylation
