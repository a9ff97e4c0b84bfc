"""The model contract, the trial table and the loop that runs one over the other."""
