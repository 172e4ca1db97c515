"""The parse stage: it reads stored bodies, and stores their text, links and records."""
