# 308 conditions for each of 12 Suzuki couplings (family, maximise)
name: suzuki_by_pair
