"""Jobs built on the public functions: reproductions, recovery and power."""
