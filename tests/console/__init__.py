"""The web console, through a real browser and over plain HTTP."""
