"""Space: the spatial index, maps, walking, and files of tracks."""
