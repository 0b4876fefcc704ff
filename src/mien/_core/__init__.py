"""Shared by all: estimator bases, validation, parsing, geometry, linear algebra, threads."""
