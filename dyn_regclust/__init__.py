"""Cluster time series that share known factors, and follow each cluster through time."""
