"""The two papers' experiments, run again and written up as reports."""
