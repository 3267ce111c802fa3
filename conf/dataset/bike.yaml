# Bike sharing: rentals in an hour (regression)
name: bike
