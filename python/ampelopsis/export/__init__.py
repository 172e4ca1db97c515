"""Data out and in: a module per format, `job` to choose among them, and `importing` for the way back."""
