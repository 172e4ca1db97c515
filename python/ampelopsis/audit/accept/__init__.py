"""The accept file: findings that are known, and fail no build."""
