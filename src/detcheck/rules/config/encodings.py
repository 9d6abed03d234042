"""UTF-8 files that the run reads in another encoding."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from detcheck.core.encoding import USE_UTF8_MODE, UTF8, TextEncoding, decoding_failure, is_non_ascii_text
from detcheck.core.environment import PASS_PYTHON
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Outcomes, Severity
from detcheck.core.place import Place
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, opened_splits
from detcheck.utils.text import quote


class WrongEncoding(Rule):
    """A config, an annotation file or a list is in UTF-8, but the run reads it in the encoding of its locale.

    ## Why is this bad?

    PaddleDetection, Detectron2 and pycocotools open text files without naming an encoding. So Python uses that of the
    locale, which on Windows is a code page such as GBK or cp1252. Names that are not ASCII then turn into other
    characters. Classes get wrong names or do not match the XML files, and Windows does not find the images.

    If the file cannot be decoded at all, that is reported as `unreadable-config` or `unreadable-annotations`. It is
    this warning if no training environment was found, because the run may then be on another machine.

    ## Example

    The category names of a dataset are in UTF-8:

    ```json category
    {"id": 1, "name": "carré"}
    ```

    ```json category val
    {"id": 1, "name": "carré"}
    ```

    The run has a Latin-1 locale:

    ```shell command
    LANG=fr_FR.ISO-8859-1 /server/env/bin/python tools/train.py -c config.yml
    ```

    ## Fix

    Turn on Python's UTF-8 mode. In PowerShell, write `$env:PYTHONUTF8=1` before the command.

    ```shell command
    LANG=fr_FR.ISO-8859-1 PYTHONUTF8=1 /server/env/bin/python tools/train.py -c config.yml
    ```
    """

    name = "wrong-encoding"
    topic = Topic.CONFIG
    frameworks = ("PaddleDetection", "Detectron2")


def _splits_in_another_encoding(run: Run[Plan]) -> Iterator[Split]:
    with suppress(Unknown):  # the checks of the annotations report the reason
        run.require_data()
        for split in opened_splits(run):
            if run.is_readable(split) and split.source.encoding.name != UTF8:
                yield split


@check(WrongEncoding, plan=Plan, each=_splits_in_another_encoding, topic=Topic.ANNOTATIONS)
def check_dataset_encoding(run: Run[Plan], split: Split) -> Iterator[Finding]:
    source = split.source
    dataset = run.dataset(split)
    class_names = [category.name for category in dataset.categories]
    # Linux turns a garbled file name back into the same bytes, so it still finds the file.
    file_names = dataset.file_names if os.name == "nt" else ()
    if source.labels:
        texts = {source.annotations: file_names, source.labels: class_names}
    else:
        texts = {source.annotations: [*class_names, *file_names]}
    for path, names in texts.items():
        yield from misread_text(run.plan.launch.locate(path), source.encoding, names, run.plan.outcomes)


def misread_text(path: str, encoding: TextEncoding, texts: Iterable[str], outcomes: Outcomes) -> Iterator[Finding]:
    """Yield a finding if the run misreads a UTF-8 file. `texts` has what matters in it, as detcheck has read it."""
    if encoding.name == UTF8:
        return
    example = _garbled_example(texts, encoding)
    if encoding.is_certain and example is None:
        return
    if not is_non_ascii_text(path) or decoding_failure(path, UTF8):
        return
    place = Place(path)
    if failure := decoding_failure(path, encoding.name):
        place = failure.place
        consequence = outcomes.crashes(failure.error).consequence
    elif example:
        consequence = outcomes.degraded(f"reads {quote(example[0], 40)} as {quote(example[1], 40)}").consequence
    else:
        return
    if not encoding.is_certain:
        consequence = f"with that encoding, {consequence} ({PASS_PYTHON})"
    reads = "reads" if encoding.is_certain else "may read"
    message = f"{os.path.basename(path)} is in UTF-8, but the run {reads} it as {encoding}"
    yield WrongEncoding.at(place, message, Outcome(Severity.WARNING, consequence), fix=USE_UTF8_MODE)


def _garbled_example(texts: Iterable[str], encoding: TextEncoding) -> tuple[str, str] | None:
    """Return a text as it was meant, and as the run reads it."""
    for text in texts:
        if text.isascii():
            continue
        with suppress(UnicodeError):
            if not encoding.is_certain:  # detcheck has then read the file as UTF-8
                return text, text.encode().decode(encoding.name, "replace")
            data = text.encode(encoding.name)
            meant = data.decode()
            # Some words in GBK are by chance valid UTF-8 too, in which they consist only of two-byte letters.
            if len(data) == len(text) or len(data) != 2 * len(meant):
                return meant, text
    return None
