# A chromatograph's settings: the peak area (campaign, maximise)
name: hplc
