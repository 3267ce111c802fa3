# Printed letters (26 classes)
name: letter
