"""Bayesian beliefs about control (Huys & Dayan 2009)."""
