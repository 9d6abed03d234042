"""Chooses the error that ended a run."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from detcheck.app.explain.failures import Failure, FailureFinder, Traceback
from detcheck.app.explain.log_patterns import Kind
from detcheck.app.explain.logs import plain_lines
from detcheck.app.explain.matcher import Explained, Matcher
from detcheck.utils.patterns import regex

_MAX_EXCEPTIONS = 300  # only the last ones of a log are looked at
_MAX_MESSAGES = 3_000
_STEPS_AFTER_SURVIVING = 3  # Detectron2 logs one more step after a crash
# A parent process, the next command of a script or the next cell fails like this if an earlier one left no result.
_MISSING_RESULT = regex(r"(?:File|\.|^)NotFoundError|NameError|No checkpoint|Checkpoint .* not found|not exist")
_KINDS_BY_USE = (Kind.SPECIFIC, Kind.STATED, Kind.PLACE, Kind.GENERAL, Kind.HINT, None, Kind.SYMPTOM, Kind.WRAPPER)


class Diagnosis(Struct, frozen=True):
    crash: Explained | None  # the error that ended the run
    others: Sequence[Explained]  # known problems that did not stop it
    consequence: Explained | None = None  # a later error that probably follows from the crash

    @property
    def has_cause(self) -> bool:
        return self.crash.has_cause if self.crash else bool(self.others)


def diagnose(log: str) -> Diagnosis:
    lines = plain_lines(log)
    finder = FailureFinder(lines)
    matcher = Matcher(lines)
    exceptions = [failure for failure in finder.failures if failure.is_exception and not _is_ignored(failure)]
    messages = [failure for failure in finder.failures if not failure.is_exception]
    errors = {failure: matcher.explain_exception(failure) for failure in exceptions[-_MAX_EXCEPTIONS:]}
    errors |= matcher.explain_messages(messages[-_MAX_MESSAGES:])

    final = {}
    survived = {}
    for failure in finder.failures:
        if failure not in errors:
            continue
        if finder.progress - failure.progress < _STEPS_AFTER_SURVIVING:
            final[failure] = errors[failure]
        else:
            survived[failure] = errors[failure]

    if last := _root_error(final):
        crash = _earlier_crash(last, final) or last
        # A warning that only a rule explains, such as on a skipped layer, is no reason for a crash.
        signs = [warning for warning in matcher.warnings if warning.patterns[0].cause]
        others = [sign for sign in signs if _causes(sign).isdisjoint(_causes(crash))]
        return Diagnosis(crash, others, consequence=None if crash is last else last)
    earlier = _root_error(survived)
    if earlier and earlier.kind is Kind.SPECIFIC:
        return Diagnosis(None, [earlier, *matcher.warnings])
    return Diagnosis(None, matcher.warnings)


def _is_ignored(failure: Failure) -> bool:
    return failure.traceback is not None and failure.traceback.is_ignored


def _causes(explained: Explained) -> set[str]:
    return {pattern.cause.name for pattern in explained.patterns if pattern.cause}


def _root_error(errors: dict[Failure, Explained]) -> Explained | None:
    """Return the last error that is not a consequence of another one or, if there is none, the best of those."""
    originals = [failure for failure, error in errors.items() if error.kind not in (Kind.WRAPPER, Kind.SYMPTOM)]
    if raised := [failure for failure in originals if failure.traceback]:
        chain = _chain(raised[-1].traceback)
        return _origin([errors[failure] for failure in raised if failure.traceback in chain])
    for kind in _KINDS_BY_USE:
        of_kind = [failure for failure, error in errors.items() if error.kind is kind]
        if of_kind:
            exceptions = [failure for failure in of_kind if failure.is_exception]
            return errors[(exceptions or of_kind)[-1]]
    return None


def _origin(chained: list[Explained]) -> Explained:
    """The first exception of a chain is its origin. If that is not known, a later one has the better message."""
    if specific := [error for error in chained if error.kind is Kind.SPECIFIC]:
        return specific[0]
    with_cause = [error for error in chained if error.has_cause]
    return (with_cause or chained)[-1]


def _earlier_crash(last: Explained, errors: dict[Failure, Explained]) -> Explained | None:
    """Return the error of an earlier process, if the last error only says that a result is missing."""
    if not _MISSING_RESULT.search(last.text):
        return None
    chain = next(_chain(failure.traceback) for failure, error in errors.items() if error is last)
    earlier = {}
    for failure, error in errors.items():
        if error is last:
            break
        if failure.traceback and failure.traceback not in chain and not _MISSING_RESULT.search(error.text):
            earlier[failure] = error
    crash = _root_error(earlier)
    return crash if crash and crash.has_cause and crash.kind is not Kind.SYMPTOM else None


def _chain(traceback: Traceback | None) -> set[Traceback]:
    found = set()
    while traceback:
        found.add(traceback)
        traceback = traceback.handles
    return found
