# Printed structures: the toughness (campaign, maximise)
name: crossed_barrel
