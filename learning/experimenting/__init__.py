"""Configures by simulation: spends runs where they teach most, then measures the winner."""
