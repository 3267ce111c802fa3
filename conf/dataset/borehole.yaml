# Water flow through a borehole, from 8 inputs (regression)
name: borehole
