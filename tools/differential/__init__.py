"""Holds detcheck against the real frameworks, on sound set-ups with one random change each."""
