"""How bodies are stored."""
