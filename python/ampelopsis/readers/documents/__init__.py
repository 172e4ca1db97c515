"""The readers that `documents = true` turns on. Each makes HTML of its type, and the HTML reader does the rest."""
