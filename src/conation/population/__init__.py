"""How parameters vary between people and conditions: formulas, priors and the population."""
