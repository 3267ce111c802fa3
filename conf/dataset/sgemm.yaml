# GPU matrix kernels: the median running time (regression)
name: sgemm
