"""What a stored body says, as pure functions."""
