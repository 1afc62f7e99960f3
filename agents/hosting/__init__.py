"""Runs the agents that users write, as one more host and world of the engine."""
