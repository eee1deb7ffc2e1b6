"""The algorithm of Bonfils, Samé and Oukhellou as published, its two reference models and its criteria."""

from dyn_regclust.paper.baselines import ConstantCenters, TwoStep
from dyn_regclust.paper.criteria import crit1, crit2, crit3, criteria, match_labels
from dyn_regclust.paper.vem import PaperVEM

__all__ = ["ConstantCenters", "PaperVEM", "TwoStep", "crit1", "crit2", "crit3", "criteria", "match_labels"]
