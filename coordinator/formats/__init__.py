"""Reading and writing files and frames. Nothing here knows what a simulation is."""
