"""A released import path for `dal.datasets.catalog`."""

from dal.datasets.catalog import SOURCES, Source

__all__ = ["SOURCES", "Source"]
