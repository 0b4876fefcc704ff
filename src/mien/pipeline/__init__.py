"""Fitting an appearance model to whole photos, with the detector of any method."""
