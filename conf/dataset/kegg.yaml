# Metabolic networks: the clustering coefficient (regression)
name: kegg
