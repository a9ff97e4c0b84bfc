"""The built-in models by name, their options, and users' own models."""
