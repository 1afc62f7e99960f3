"""Pictures of missions, scenarios and models, in one style."""
