"""Behaviour drawn from a model: choices trial by trial in a task, then any measurements."""
