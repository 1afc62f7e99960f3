"""Polvichai et al.: a model of team performance."""
