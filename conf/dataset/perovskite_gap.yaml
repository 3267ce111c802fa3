# Hybrid perovskites: the computed band gap (campaign, minimise)
name: perovskite_gap
