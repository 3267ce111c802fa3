# DNN 1's shape, trained on synthetic rows and then on real ones
name: a
