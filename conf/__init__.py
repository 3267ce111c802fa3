"""The bundled Hydra configs."""
