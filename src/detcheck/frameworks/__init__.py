"""Each framework resolves its configs, turns them into a plan, and brings the rules that only it needs."""

from detcheck.frameworks.base import Framework
from detcheck.frameworks.detectron2 import Detectron2
from detcheck.frameworks.paddle import Paddle
from detcheck.frameworks.tfod import ObjectDetection

# Of those with one suffix, the last takes what is left.
FRAMEWORKS: tuple[type[Framework], ...] = (ObjectDetection, Detectron2, Paddle)
