"""The state that all models of Detectron2's API share while one script is evaluated."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.core.plan.sources import Input
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.config.resolver import Resolver
from detcheck.frameworks.detectron2.knowledge.package import Package
from detcheck.frameworks.detectron2.script.trace import ScriptConfig, ScriptTrace
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.module_files import ModuleFiles
from detcheck.pyeval.tracked import Slot
from detcheck.utils.records import replace


class Context(Struct):
    script: ScriptConfig  # it also collects the files that are read
    package: Package
    resolver: Resolver
    module_files: ModuleFiles = field(default_factory=ModuleFiles)
    added_keys: dict[str, list[Slot]] = field(default_factory=dict)  # not Detectron2's own, with all their assignments
    saves_config: bool = False  # default_setup has written config.yaml
    is_in_hook: bool = False  # the current code is one that a trainer calls during its training
    has_spawned: bool = False  # it runs in new processes, which import the script but skip its main guard
    devices: int = 1  # on which the current code is launched

    @property
    def trace(self) -> ScriptTrace:
        return self.script.trace

    @contextmanager
    def in_hook(self) -> Iterator[None]:
        was_in_hook = self.is_in_hook
        self.is_in_hook = True
        try:
            yield
        finally:
            self.is_in_hook = was_in_hook

    def report(self, interpreter: Interpreter, finding: Finding) -> None:
        """Record a finding. An error is only a warning if the current line may never be reached."""
        condition = interpreter.path_condition
        if condition is not None and finding.severity is Severity.ERROR:
            outcome = Outcome(Severity.WARNING, f"if this line is reached, {finding.consequence}")
            related = [*finding.related, Related(condition.place, f"that depends on {condition.name}")]
            finding = replace(finding, outcome=outcome, related=related)
        self.trace.findings.append(finding)

    def report_crash(self, interpreter: Interpreter, finding: Finding, exception: str) -> None:
        """Record a finding about an exception. If the script expects that exception, raise it there instead."""
        if interpreter.expects(exception):
            interpreter.throw(exception)
        self.report(interpreter, finding)

    def report_missing_config(self, name: Setting[str], outcome: Outcome, reason: str = "") -> None:
        """Record a config file that does not exist now. `reason` says why it may exist in the real run."""
        self.trace.missing_configs.append(
            Input(name, name.value, is_folder=False, if_missing=outcome, may_arrive=reason)
        )


def may_arrive(interpreter: Interpreter, path: str) -> str:
    """Return why a file need not exist before the script starts, or "" if it must."""
    if line := interpreter.system.writer_of(path):
        return f"the script writes it, at {line}"
    condition = interpreter.path_condition
    if condition is not None:
        return f"whether it is needed depends on {condition.name}, at {condition.place.whole_line}"
    if interpreter.expects("Exception") or interpreter.expects("FileNotFoundError"):
        return "the script catches the error"
    return interpreter.system.why_may_exist(path)
