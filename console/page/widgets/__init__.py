"""Elements of a page, and their scripts. They know nothing of missions."""
