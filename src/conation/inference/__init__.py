"""Hierarchical fitting, comparison and predictive checks, for any model."""
