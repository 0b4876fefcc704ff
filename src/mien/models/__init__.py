"""Neural models: what they are (cards), where they are (files) and running them (runtime)."""
