"""The four things that the Object Detection API can do about a fault."""

from detcheck.frameworks.voice import Voice, expected

__all__ = ["BINARY", "NOT_BOUND", "NOT_OBJECTS", "NO_BATCH", "NO_FILES", "VOICE", "crash", "expected", "loss", "wrong"]

VOICE = Voice("TF Object Detection")
crash, wrong, loss = VOICE.crash, VOICE.wrong, VOICE.loss

BINARY = "the file is binary, where text is expected"
# Errors that more than one fault ends in.
NO_BATCH = "TypeError: 'NoneType' object is not iterable"
NO_FILES = "RuntimeError: Did not find any input files matching the glob pattern"
NOT_BOUND = "AssertionError: Found N Python objects that were not bound to checkpointed values"
NOT_OBJECTS = "OSError: Checkpoint is expected to be an object-based checkpoint."
