"""Widgets that explain the method, in Jupyter and on the website, and one that explores a fit."""

from dyn_regclust.widgets.evolution import ar1_evolution
from dyn_regclust.widgets.explorer import explore
from dyn_regclust.widgets.iterations import algorithm_steps
from dyn_regclust.widgets.shifts import identifiability
from dyn_regclust.widgets.smoother import smoothing

__all__ = ["algorithm_steps", "ar1_evolution", "explore", "identifiability", "smoothing"]
