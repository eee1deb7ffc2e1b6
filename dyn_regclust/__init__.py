"""Cluster time series that share known factors, and follow each cluster through time."""

from dyn_regclust.data.simulation import simulate
from dyn_regclust.estimators.model import DynRegClust

__all__ = ["DynRegClust", "simulate"]
