"""Many missions: designs, sweeps, results folders and statistics."""
