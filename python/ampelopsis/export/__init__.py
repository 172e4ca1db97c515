"""Exports, with a module per format and `exporter` to choose one, and imports, in `warc_import`."""
