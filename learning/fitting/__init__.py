"""Fits a model to a table of runs."""
