"""Describes a run for the shared rules on fit: its schedule, its augmentations, its assigner and its limits."""
