# One multivariate normal
name: normal
integrity: true
