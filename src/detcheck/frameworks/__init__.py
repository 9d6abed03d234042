"""Each framework resolves its configs, turns them into a plan, and brings the rules that only it needs."""

from collections.abc import Iterator

from detcheck.frameworks.base import Framework


def frameworks() -> Iterator[type[Framework]]:
    """Each is imported when it is reached. Of those with one suffix, the last takes what is left."""
    from detcheck.frameworks.tfod import ObjectDetection

    yield ObjectDetection
    from detcheck.frameworks.detectron2 import Detectron2

    yield Detectron2
    from detcheck.frameworks.paddle import Paddle

    yield Paddle
