# A robot's pipetting of three liquids (family, minimise)
name: pipetting_by_liquid
