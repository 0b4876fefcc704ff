"""Describing an aligned face by a vector."""
