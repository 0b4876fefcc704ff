"""Light normalisation."""
