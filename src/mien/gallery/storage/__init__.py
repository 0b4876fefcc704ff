"""A gallery's SQLite file. Every line of SQL is in this package, and no decision about faces."""
