"""Scoring vectors against people."""
