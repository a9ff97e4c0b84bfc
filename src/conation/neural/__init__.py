"""Profile analysis of neural firing (Zhang et al. 2009, Eqs 6 to 9)."""
