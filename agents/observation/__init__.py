"""Cooperative target observation, after Luke et al."""
