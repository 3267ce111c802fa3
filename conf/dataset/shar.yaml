# Phone sensors: activities and postural transitions (12 classes)
name: shar
