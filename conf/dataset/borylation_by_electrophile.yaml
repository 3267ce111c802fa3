# 46 conditions for each of 33 electrophiles (family, maximise)
name: borylation_by_electrophile
