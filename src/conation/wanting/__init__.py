"""Incentive salience (Zhang et al. 2009) and its rivals."""
