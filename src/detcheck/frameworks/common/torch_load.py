"""Checkpoints that `torch.load` rejects unless it is told to trust them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from detcheck.config.files import first_bytes
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.weights import Weights
from detcheck.environment.sources import source_of
from detcheck.rules.run import Run
from detcheck.rules.weights.checkpoints import UnreadableWeights
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix
from detcheck.utils.text import join_names

_TRUST_ALL = "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
_TRUST_NONE = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"
_TRUE_VALUES = ("1", "y", "yes", "true")  # PyTorch does not accept "True"
_TRUSTS_FILE = regex(r"weights_only\s*=\s*False|safe_globals")
_CHANGES_TORCH_LOAD = regex(rb"%b|safe_globals|torch\.load\s*=|def _(?:load_file|torch_load)\b" % _TRUST_ALL.encode())


def rejected_content(
    run: Run[Plan], checkpoint: Weights, loader_files: Sequence[str], own_files: Iterable[str]
) -> Finding | None:
    """Return a finding if the file has more than tensors, and the run may load only those.

    `loader_files` are the framework's files that call `torch.load`. The user's `own_files` may change what it accepts.
    """
    untrusted = run.weights_file(checkpoint).untrusted
    if not untrusted:
        return None
    plan = run.plan
    environment = plan.environment
    versions = _rejecting_versions(environment, loader_files)
    if versions is None or environment.has(versions) is False:
        return None
    content = join_names(untrusted, 3)
    for file in (plan.launch.entry_point or "", plan.config, *own_files):
        if has_suffix(file, *PYTHON_SUFFIXES) and _CHANGES_TORCH_LOAD.search(first_bytes(file)):
            raise Unknown(f"{file} may let torch.load accept {content}", step="test it with a short training run")
    setting = checkpoint.setting
    allow = f"unset {_TRUST_NONE}" if environment.variable(_TRUST_NONE) in _TRUE_VALUES else f"set {_TRUST_ALL}=1"
    return UnreadableWeights.at(
        setting,
        f"{setting.name} names {checkpoint.input.path}, which contains {content}",
        plan.outcomes.crashes("UnpicklingError: Weights only load failed").only_with(versions),
        fix=f"save only the tensors; or, if you trust the file, {allow}",
    )


def _rejecting_versions(environment: Environment, loader_files: Sequence[str]) -> str | None:
    """Return the versions of PyTorch that load only tensors in this environment, or None if none does."""
    if environment.variable(_TRUST_NONE) in _TRUE_VALUES:
        return "torch>=1.13"
    if environment.variable(_TRUST_ALL) in _TRUE_VALUES:
        return None
    if any(_TRUSTS_FILE.search(source_of(environment, file)) for file in loader_files):
        return None
    return "torch>=2.6"
