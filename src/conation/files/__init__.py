"""Tables and settings in, results out."""
