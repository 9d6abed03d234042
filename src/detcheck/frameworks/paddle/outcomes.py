"""The four things that PaddleDetection can do about a fault."""

from detcheck.frameworks.voice import Voice, expected

__all__ = ["VOICE", "crash", "expected", "loss", "wrong"]

VOICE = Voice("PaddleDetection")
crash, wrong, loss = VOICE.crash, VOICE.wrong, VOICE.loss
