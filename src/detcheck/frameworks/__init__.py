"""Each framework resolves its configs, turns them into plans, and defines the rules that only it needs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from detcheck.frameworks.common.framework import Framework
from detcheck.rules.checks import load_shared_checks
from detcheck.rules.registry import RULES, Rule
from detcheck.utils.suffixes import has_suffix


def frameworks() -> Iterator[type[Framework]]:
    """Yield all frameworks, in the order in which they are asked whether they recognize a file.

    Each is imported only when it is reached, which keeps start-up fast.
    """
    from detcheck.frameworks.tfod import ObjectDetection

    yield ObjectDetection
    from detcheck.frameworks.ultralytics import Ultralytics

    yield Ultralytics
    from detcheck.frameworks.mmdetection import MMDetection

    yield MMDetection
    from detcheck.frameworks.detectron2 import Detectron2

    yield Detectron2
    from detcheck.frameworks.paddle import Paddle

    yield Paddle


def config_suffixes() -> list[str]:
    """Return the suffixes of the config files of all frameworks. This imports all frameworks."""
    return list(dict.fromkeys(suffix for framework in frameworks() for suffix in framework.suffixes))


def has_config_suffix(path: str) -> bool:
    """Return whether a file is named like a config of some framework."""
    return any(has_suffix(path, *framework.suffixes) for framework in frameworks())


def all_rules() -> Mapping[str, type[Rule]]:
    """Return every rule by its name. This imports all frameworks."""
    load_shared_checks()
    for framework in frameworks():
        framework.load_checks()
    return RULES


def rules_including(names: Collection[str], first: Iterable[Framework] = ()) -> Mapping[str, type[Rule]]:
    """Like `all_rules`, but stop importing frameworks as soon as all of these names are known.

    The frameworks in `first` are tried before the others.
    """
    load_shared_checks()
    remaining: Iterator[type[Framework]] = chain(map(type, first), frameworks())
    while not RULES.keys() >= set(names):
        framework = next(remaining, None)
        if framework is None:
            break
        framework.load_checks()
    return RULES
