# Forest plots: the type of cover (7 classes)
name: covertype
