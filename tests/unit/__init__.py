"""Tests of pure modules, a file for each. They need no database and no server."""
