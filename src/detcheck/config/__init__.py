"""Config values that remember their file, their line and what they overrode."""
