"""What a mission leaves behind: traces and recordings."""
