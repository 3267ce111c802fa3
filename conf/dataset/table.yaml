# Any labelled file, with dataset.path=FILE dataset.target=COLUMN
name: table
