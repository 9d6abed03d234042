"""Environments of Ultralytics, and a label cache."""

from tests.support.pages.files import example_file
from tests.support.yolo import write_old_cache, write_release


@example_file("yolo/labels/train.cache")
def _stale_cache(path):
    write_old_cache(path.parents[1])
    write_release("8.3.200")


@example_file("new_env")
def _new_environment(path):
    write_release("8.4.190", str(path))
