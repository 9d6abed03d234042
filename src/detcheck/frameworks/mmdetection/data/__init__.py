"""The datasets of a run, and what its loaders and metrics do with them."""
