"""Configures any simulation by running it: `configure --simulate`."""
