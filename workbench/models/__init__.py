"""Training a model on runs, and asking it questions."""
