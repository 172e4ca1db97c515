"""Making requests."""
