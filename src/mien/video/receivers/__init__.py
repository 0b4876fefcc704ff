"""Sending events to other programs."""
