# 20 conditions for each of 37 alcohols (family, maximise)
name: deoxyfluorination_by_alcohol
