# Blends for organic solar cells: the degradation (campaign, minimise)
name: photodegradation
