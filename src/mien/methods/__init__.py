"""Recognition methods: their contracts, the registry, and each method."""
