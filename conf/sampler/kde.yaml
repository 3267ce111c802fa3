# A Gaussian kernel density estimate
name: kde
integrity: true
