# For classes: BADGE, k-means++ on the last layer's gradients
name: badge
