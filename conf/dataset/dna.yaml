# DNA windows: splice junctions (3 classes)
name: dna
