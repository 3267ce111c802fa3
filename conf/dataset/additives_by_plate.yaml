# 720 additives in each of four reactions (family, maximise)
name: additives_by_plate
