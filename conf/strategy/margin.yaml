# For classes: the narrowest lead of the likeliest class
name: margin
