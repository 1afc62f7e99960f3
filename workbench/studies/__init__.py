"""Many runs: sweeping a study, and comparing, plotting and exporting its results."""
