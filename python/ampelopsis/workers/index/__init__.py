"""The index stage: it works out contents, passages and search terms from stored pages. See config/products.py."""
