"""What a tab shows, built from the state and the widgets."""
