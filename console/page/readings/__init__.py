"""What is read out of a mission or a recording, ready to be shown."""
