"""Pictures of a fitted model. Each function returns a matplotlib figure."""

from dyn_regclust.plots.checks import convergence, effects, residuals, selection
from dyn_regclust.plots.flights import flight_map
from dyn_regclust.plots.groups import clusters, cycles, memberships, profiles
from dyn_regclust.plots.outlook import forecast

__all__ = [
    "clusters",
    "convergence",
    "cycles",
    "effects",
    "flight_map",
    "forecast",
    "memberships",
    "profiles",
    "residuals",
    "selection",
]
