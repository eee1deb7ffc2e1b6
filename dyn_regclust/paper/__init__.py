"""The algorithm of Bonfils, Samé and Oukhellou as published, its two reference models and its criteria."""

from dyn_regclust.paper.criteria import crit1, crit2, crit3, criteria, match_labels

__all__ = ["crit1", "crit2", "crit3", "criteria", "match_labels"]
