"""Cluster time series that share known factors, and follow each cluster through time."""

from dyn_regclust import datasets
from dyn_regclust.data.factors import calendar_factors, cooling_degrees, heating_degrees
from dyn_regclust.data.files import read_factors, read_panel
from dyn_regclust.data.panel import Panel
from dyn_regclust.data.simulation import simulate
from dyn_regclust.estimators.model import DynRegClust, load
from dyn_regclust.estimators.selection import select_k

__all__ = [
    "DynRegClust",
    "Panel",
    "calendar_factors",
    "cooling_degrees",
    "datasets",
    "heating_degrees",
    "load",
    "read_factors",
    "read_panel",
    "select_k",
    "simulate",
]
