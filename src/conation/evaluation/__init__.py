"""What a fitted model predicts, where it misses, and what the data could not teach it."""
