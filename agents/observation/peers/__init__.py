"""Observation without a base: each observer senses what is near, and the rest is told to it."""
