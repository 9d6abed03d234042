"""Reads annotation and image files into facts. Knows nothing of frameworks or severity."""
