# Blends of two polymers under light (family, minimise)
name: photodegradation_by_polymer
