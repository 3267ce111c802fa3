# Ishigami's function of 3 inputs (regression)
name: ishigami
