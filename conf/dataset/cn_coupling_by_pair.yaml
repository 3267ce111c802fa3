# 48 conditions for each of 32 C-N couplings (family, maximise)
name: cn_coupling_by_pair
