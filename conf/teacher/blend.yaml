# Soft labels from trees, boosting, a kernel machine and networks
name: blend
