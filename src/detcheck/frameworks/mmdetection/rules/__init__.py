"""The checks that only MMDetection needs."""
