"""Learners from beyond the two papers: Q-learning and the go/no-go family."""
