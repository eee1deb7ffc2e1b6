"""Cluster time series that share known factors, and follow each cluster through time.

Each name is imported when it is first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "DynRegClust": "estimators.model",
    "Panel": "data.panel",
    "calendar_factors": "data.factors",
    "cooling_degrees": "data.factors",
    "heating_degrees": "data.factors",
    "load": "estimators.model",
    "read_factors": "data.files",
    "read_panel": "data.files",
    "select_k": "estimators.selection",
    "simulate": "data.simulation",
}
_PACKAGES = ("datasets", "plots")

if TYPE_CHECKING:
    from dyn_regclust import datasets as datasets
    from dyn_regclust import plots as plots
    from dyn_regclust.data.factors import calendar_factors as calendar_factors
    from dyn_regclust.data.factors import cooling_degrees as cooling_degrees
    from dyn_regclust.data.factors import heating_degrees as heating_degrees
    from dyn_regclust.data.files import read_factors as read_factors
    from dyn_regclust.data.files import read_panel as read_panel
    from dyn_regclust.data.panel import Panel as Panel
    from dyn_regclust.data.simulation import simulate as simulate
    from dyn_regclust.estimators.model import DynRegClust as DynRegClust
    from dyn_regclust.estimators.model import load as load
    from dyn_regclust.estimators.selection import select_k as select_k
else:
    __all__ = [*_HOMES, *_PACKAGES]

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)
