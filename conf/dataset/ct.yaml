# CT slices: the position along the body (regression)
name: ct
