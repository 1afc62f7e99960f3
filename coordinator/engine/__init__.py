"""One mission: its steps, its stations, its checkpoints and its result."""
