"""What the page knows: its tabs, their missions and their forms. Nothing here draws."""
