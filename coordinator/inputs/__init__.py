"""What a run is given: declared inputs, networks, and users' code by name."""
