"""Frames from files, pipes, cameras and network streams, and video files from frames."""
