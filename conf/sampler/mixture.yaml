# A Gaussian mixture with full covariances
name: mixture
integrity: true
