"""Response rules, the go/no-go family and the catalogue of models."""
