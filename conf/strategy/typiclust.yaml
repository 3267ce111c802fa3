# TypiClust: the most typical row of each large cluster with no label
name: typiclust
