"""Finding faces and their eyes."""
