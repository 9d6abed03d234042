"""`detcheck repair`: writes corrected copies of COCO files. Start at `run.py`."""
