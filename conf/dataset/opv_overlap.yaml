# Donor and acceptor blocks: the computed spectral overlap (campaign, maximise)
name: opv_overlap
