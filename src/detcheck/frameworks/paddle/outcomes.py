"""The four things that PaddleDetection can do about a fault."""

from detcheck.findings import Outcome, Severity


def crash(error: str) -> Outcome:
    return Outcome(Severity.ERROR, f"PaddleDetection fails with: {error}")


def wrong(what: str) -> Outcome:
    return Outcome(Severity.ERROR, f"PaddleDetection runs, but {what}")


def loss(what: str) -> Outcome:
    return Outcome(Severity.WARNING, f"PaddleDetection runs, but {what}")


def expected(what: str) -> Outcome:
    return Outcome(Severity.NOTE, what)
