"""A released name for `dal.tutor.data.TrainingData`."""

from dal.tutor.data import TrainingData as Material

__all__ = ["Material"]
