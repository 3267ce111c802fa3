# A direct arylation at three temperatures (family, maximise)
name: arylation_by_temperature
