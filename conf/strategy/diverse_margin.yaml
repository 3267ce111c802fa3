# For classes: k-means among the narrowest margins, and a search for new classes
name: diverse_margin
