# Steels: two strengths and the elongation (campaign, three goals)
name: steels
