"""Missions that change as they run: by a script, by the model, or by the autopilot."""
