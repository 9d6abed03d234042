"""Reads the names and shapes of a checkpoint's tensors, and never their values."""
