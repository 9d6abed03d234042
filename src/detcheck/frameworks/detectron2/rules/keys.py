"""Keys of a yacs config that do not exist, that nothing reads, or that YAML loses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.frameworks.common.yaml_findings import lookalike_spaces, repeated_keys
from detcheck.frameworks.detectron2 import findings, steps
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.outcomes import degraded
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnknownKey
from detcheck.rules.config.yaml_text import DuplicateKey, LookalikeSpace
from detcheck.rules.run import Run
from detcheck.utils.text import join_names


@check(UnknownKey, plan=YacsPlan)
def check_keys(run: Run[YacsPlan]) -> Iterator[Finding]:
    """The user's code may add keys, so a key that it mentions is not checked, nor is a config for unseen code."""
    settings = run.plan.settings
    config = settings.config
    if not config.unknown:
        return
    additions = settings.additions if run.plan.is_live else settings.unseen_additions
    if additions:
        raise Unknown(f"code that extends Detectron2 may add {join_names(config.unknown)}", step=steps.CHECK_LIVE)
    if run.plan.is_live:
        yield from _assigned_keys(config)
    else:
        yield from _merged_keys(config)


def _assigned_keys(config: YacsConfig) -> Iterator[Finding]:
    """Yield the typos among keys that were assigned in Python, which yacs accepts."""
    may_be_own = []
    for name, node in config.unknown.items():
        suggestion = keys.suggest(name, config.defaults)
        if suggestion.names:
            yield findings.unknown_key(name, node.key_place, suggestion, degraded("never reads it"))
        else:
            may_be_own.append(name)
    if may_be_own:
        raise _may_be_added(may_be_own)


def _merged_keys(config: YacsConfig) -> Iterator[Finding]:
    """Yield the keys of a file or an override that no Python file of the project declares or mentions."""
    folders = config.project.searched_folders if config.project else []
    mentioned = {name for folder in folders for name in folder.mentioned(config.unknown)}
    mentioned |= {name for name in config.unknown if any(_is_in(name, section) for section in config.open_sections)}
    for name, node in config.unknown.items():
        if name in mentioned:
            continue
        suggestion = keys.suggest(name, config.defaults)
        outcome = findings.unknown_key_in_merge(name)
        if not (suggestion.names or keys.is_in_main_branch(name)):
            outcome = Outcome(Severity.WARNING, f"unless your code adds it before the merge, {outcome.consequence}")
        owner = "the project" if config.added else "Detectron2"
        yield findings.unknown_key(name, node.key_place, suggestion, outcome, owner=owner)
    if mentioned:
        raise _may_be_added(mentioned)
    if not all(folder.is_whole for folder in folders):
        from detcheck.frameworks.detectron2.project.extensions import MAX_FILES, MAX_FOLDERS

        reason = f"the search for code that adds keys stopped at {MAX_FOLDERS:,} folders or {MAX_FILES:,} files"
        raise Unknown(reason, step=steps.CHECK_LIVE)


def _may_be_added(names: Iterable[str]) -> Unknown:
    return Unknown(f"your code may add and read {join_names(sorted(names))}", step=steps.CHECK_LIVE)


def _is_in(name: str, section: str) -> bool:
    return not section or name.startswith(f"{section}.")


def find_duplicate_keys(config: Config) -> Iterator[Finding]:
    """Yield a finding for each key that a YAML file of this config sets twice."""
    return repeated_keys(config, degraded("keeps only the last value"))


@check(DuplicateKey, plan=YacsPlan)
def check_duplicate_keys(run: Run[YacsPlan]) -> Iterator[Finding]:
    yield from find_duplicate_keys(run.plan.settings.config)


@check(LookalikeSpace, plan=YacsPlan)
def check_spaces(run: Run[YacsPlan]) -> Iterator[Finding]:
    outcome = degraded("reads it as a letter, so this is another key or value")
    yield from lookalike_spaces(run.plan.settings.config, outcome)
