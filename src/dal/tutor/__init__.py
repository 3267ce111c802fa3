"""TUTOR's stages: samplers, the integrity check, teachers, schemes and grow-and-prune."""
