"""Resolves a config as mmengine does, without running it."""
