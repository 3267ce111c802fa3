# A library of molecules: the docking score (campaign, minimise)
name: enamine10k
