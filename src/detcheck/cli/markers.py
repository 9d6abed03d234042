"""The lines by which an editor's task knows the start and the end of a run of `--watch`."""

STARTED = "detcheck: checking"
FINISHED = "detcheck: watching for changes"
