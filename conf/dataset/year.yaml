# Songs: the year of release (regression; a 211 MB download)
name: year
