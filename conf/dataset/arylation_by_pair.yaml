# 24 ligands for each of 64 pairs of substrates (family, maximise)
name: arylation_by_pair
