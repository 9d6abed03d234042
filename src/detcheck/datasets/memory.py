"""Settings for a process that is detcheck's own: the command, or a worker."""

import gc


def tune_memory() -> None:
    gc.set_threshold(200_000)  # more than the imports or a chunk of rows make, so that only true garbage is looked for
    bytes(30 << 20)  # once glibc has freed such a block, it reuses smaller ones, and stops faulting each in anew
