"""Methods that are put together from estimators by a TOML file."""
