"""The self-contained page that goes with each result."""
