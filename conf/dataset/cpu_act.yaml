# A computer's activity: the share of time in user mode (regression)
name: cpu_act
