"""Settings: their declarations, their values, the ini, and which source wins."""

from ampelopsis.config.precedence import Config

__all__ = ["Config"]
