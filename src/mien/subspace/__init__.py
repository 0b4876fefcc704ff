"""Subspaces learnt from labelled faces."""
