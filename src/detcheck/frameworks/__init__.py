"""Each framework resolves its configs, turns them into a plan, and brings the rules that only it needs."""

from detcheck.frameworks.base import Framework
from detcheck.frameworks.detectron2 import Detectron2
from detcheck.frameworks.paddle import Paddle

FRAMEWORKS: tuple[type[Framework], ...] = (Detectron2, Paddle)  # of those with one suffix, the last takes what is left
