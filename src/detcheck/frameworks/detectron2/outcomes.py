"""The four things that Detectron2 can do about a fault."""

from detcheck.frameworks.voice import Voice, expected

__all__ = ["VOICE", "crash", "expected", "loss", "wrong"]

VOICE = Voice("Detectron2")
crash, wrong, loss = VOICE.crash, VOICE.wrong, VOICE.loss
