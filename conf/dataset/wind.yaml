# Irish weather stations: the wind speed at Malin Head (regression)
name: wind
