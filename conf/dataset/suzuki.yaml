# A Suzuki coupling, with reagents as SMILES: the yield (campaign, maximise)
name: suzuki
