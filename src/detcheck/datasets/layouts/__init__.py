"""Finds the splits of a dataset in its folder, in the layouts that annotation tools export. Start at `folder.py`."""
