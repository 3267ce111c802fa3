# Phone sensors: human activities (6 classes)
name: har
