# 90 ligands for each of five couplings (family, maximise)
name: nickel_ligands_by_pair
