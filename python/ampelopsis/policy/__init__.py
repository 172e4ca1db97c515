"""What to fetch and when, as pure functions: scope, traps, politeness and the meaning of a response."""
