"""Where bodies are kept, and looking after them."""
