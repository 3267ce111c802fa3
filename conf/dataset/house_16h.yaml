# Census regions: the median price of a house (regression)
name: house_16h
