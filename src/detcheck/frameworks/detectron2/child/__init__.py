"""Writes a config that trains a base config on another dataset, with the code that registers the dataset."""
