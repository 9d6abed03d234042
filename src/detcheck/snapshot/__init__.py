"""The snapshot in `detcheck.lock`: a summary of datasets and weights, for checks on machines that do not have them."""

LOCK_FILE = "detcheck.lock"
UPDATE = "run `detcheck snapshot` where the data is, and commit the result"
ROUTE = f"according to {LOCK_FILE}"  # of a place that was not opened
