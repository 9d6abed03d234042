"""The errors of Ultralytics that `explain` knows."""
