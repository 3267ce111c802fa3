"""From typed columns to numbers: one featuriser for each kind of column. No torch."""
