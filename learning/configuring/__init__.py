"""Runs a model in reverse: goals, the space of configurations, and the search."""
