"""Real panels: one that is bundled, and a loader for a public archive."""

from dyn_regclust.datasets.cambridge import load_cambridge
from dyn_regclust.datasets.flights import flight_destinations, load_flights, us_outline

__all__ = ["flight_destinations", "load_cambridge", "load_flights", "us_outline"]
