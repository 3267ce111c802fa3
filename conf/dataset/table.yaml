# Any labelled file, with dataset.path=FILE and dataset.target=COLUMN or a goal
name: table
