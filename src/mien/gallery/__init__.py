"""People and their faces: storing, searching and deciding."""
