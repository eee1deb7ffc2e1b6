"""Pictures of a fitted model. Each function returns a matplotlib figure."""

from dyn_regclust.plots.checks import convergence, effects, selection
from dyn_regclust.plots.flights import flight_map
from dyn_regclust.plots.groups import clusters, cycles, memberships, profiles

__all__ = ["clusters", "convergence", "cycles", "effects", "flight_map", "memberships", "profiles", "selection"]
