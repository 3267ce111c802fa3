# An enzymatic oxidation on a grid: the conversion (campaign, maximise)
name: alkox
