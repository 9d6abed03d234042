"""How PaddleDetection loads the YAML files and the `-o` overrides."""

from __future__ import annotations

import os
from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place
from detcheck.core.topic import Topic
from detcheck.frameworks.common.yaml_findings import lookalike_spaces, misread_documents, repeated_keys
from detcheck.frameworks.paddle.outcomes import crashes, degraded
from detcheck.frameworks.paddle.plan import PaddlePlan, SingleGenerationPlan
from detcheck.rules.checks import check
from detcheck.rules.config.encodings import WrongEncoding
from detcheck.rules.config.yaml_text import DuplicateKey, LookalikeSpace
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.suffixes import YAML_SUFFIXES
from detcheck.utils.text import quote

_ACTIONS = {
    "python/object/apply": "calls",
    "python/object/new": "creates an instance of",
    "python/object": "creates an instance of",
    "python/name": "imports",
    "python/module": "imports",
}


class ConfigSuffix(Rule):
    """The name of a config does not end in `.yml` or `.yaml`, in lower case.

    ## Why is this bad?
    PaddleDetection fails with `AssertionError: only support yaml files for now`. A base may have any name.

    ## Example
    The config is saved as `model.YML`:
    ```yaml file model.YML check
    _BASE_: [config.yml]
    ```

    ## Fix
    Rename the file, here to `my_model.yml`.
    ```yaml file my_model.yml check
    _BASE_: [config.yml]
    ```
    """

    name = "config-suffix"
    topic = Topic.CONFIG


@check(ConfigSuffix, plan=PaddlePlan)
def check_config_suffix(run: Run[PaddlePlan]) -> Iterator[Finding]:
    plan = run.plan
    for path in filter(None, (plan.cfg.file, plan.launch.overlay)):
        stem, suffix = os.path.splitext(os.path.basename(path))
        if suffix not in YAML_SUFFIXES:
            message = f"the name {quote(stem + suffix)} does not end in .yml or .yaml, in lower case"
            outcome = crashes("AssertionError: only support yaml files for now")
            fix = f"rename the file to {quote(stem + '.yml')}"
            yield ConfigSuffix.at(Place(plan.config), message, outcome, fix=fix)


@check(LookalikeSpace, plan=PaddlePlan)
def check_lookalike_spaces(run: Run[PaddlePlan]) -> Iterator[Finding]:
    outcome = degraded("reads it as a letter, so this is another key or value")
    yield from lookalike_spaces(run.plan.cfg.resolved, outcome)


@check(WrongEncoding, plan=PaddlePlan)
def check_config_encoding(run: Run[PaddlePlan]) -> Iterator[Finding]:
    yield from misread_documents(run.plan.cfg.resolved, run.plan.outcomes)


@check(DuplicateKey, plan=SingleGenerationPlan)
def check_duplicate_keys(run: Run[SingleGenerationPlan]) -> Iterator[Finding]:
    yield from repeated_keys(run.plan.cfg.resolved, degraded("keeps only the last"))


class PythonTag(Rule):
    """A YAML tag such as `!!python/object/apply` runs Python code when PaddleDetection loads the config.

    ## Why is this bad?
    PaddleDetection uses PyYAML's unsafe `yaml.Loader`. The code runs even if nothing reads the key, or if another file
    overrides it. detcheck does not run the code, so it cannot check the value.

    ## Example
    ```yaml paddle
    save_dir: !!python/object/apply:os.getcwd []
    ```

    ## Fix
    Write the plain value. Do not train with such a file unless you trust its code.
    ```yaml paddle
    save_dir: output
    ```
    """

    name = "python-tag"
    topic = Topic.CONFIG


def python_action(tag: str | None) -> str | None:
    """Return what `yaml.Loader` does for this tag, or None if the tag runs no code."""
    kind, _, target = (tag or "").partition(":")
    return f"{_ACTIONS[kind]} {quote(target)}" if kind in _ACTIONS else None


@check(PythonTag, plan=PaddlePlan)
def check_python_tags(run: Run[PaddlePlan]) -> Iterator[Finding]:
    for document in run.plan.cfg.resolved.documents.values():
        for node in document.tagged:
            if action := python_action(node.tag):
                outcome = Outcome(Severity.WARNING, f"PaddleDetection {action} as soon as it loads the config")
                fix = "write the plain value in its place; do not train with this file unless you trust that code"
                yield PythonTag.at(node.place, "this tag runs Python code", outcome, fix=fix)


class LostOverride(Rule):
    """An `-o` override is undone by a later one.

    ## Why is this bad?
    The run does not use the value that you gave. Of `-o A.b.c=1 A.b.d=2`, only `d` is kept. In PaddleDetection's own
    command, a second `-o` also replaces the first.

    ## Example
    ```console command
    python tools/train.py -c config.yml -o epoch=4 -o log_iter=10
    ```

    ## Fix
    Write `-o` once. Give the keys of one nested section together, as in `'A.b={c: 1, d: 2}'`.
    ```console command
    python tools/train.py -c config.yml -o epoch=4 log_iter=10
    ```
    """

    name = "lost-override"
    topic = Topic.CONFIG


@check(LostOverride, plan=SingleGenerationPlan)
def check_lost_overrides(run: Run[SingleGenerationPlan]) -> Iterator[Finding]:
    fix = "write -o once, and give keys of one section together, as in -o epoch=9 'A.b={c: 1, d: 2}'"
    for place in run.plan.cfg.resolved.lost_overrides:
        yield LostOverride.at(place, "a later override undoes this one", degraded("ignores it"), fix=fix)
