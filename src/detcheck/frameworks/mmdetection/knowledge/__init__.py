"""What is known about the classes that a config can name."""
