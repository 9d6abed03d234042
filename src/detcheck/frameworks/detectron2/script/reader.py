"""Reads a script, a notebook or a LazyConfig file. This is the entry point of the package."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import partial

from detcheck.config.document import Document
from detcheck.config.files import first_bytes
from detcheck.config.nodes import ConfigError, Node, too_large
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.finding import Finding
from detcheck.core.launch import Launch
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.config.lazy.text import check_text
from detcheck.frameworks.detectron2.config.resolver import Resolver
from detcheck.frameworks.detectron2.knowledge.package import Package
from detcheck.frameworks.detectron2.outcomes import OUTCOMES, crashes
from detcheck.frameworks.detectron2.script import unseen_code
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.dataset_modules import ImportedModules
from detcheck.frameworks.detectron2.script.lazy import CONFIG_MODULE
from detcheck.frameworks.detectron2.script.library import Detectron2Library
from detcheck.frameworks.detectron2.script.rules import NotebookSyntax
from detcheck.frameworks.detectron2.script.switches import read_with_training
from detcheck.frameworks.detectron2.script.trace import ScriptConfig
from detcheck.pyeval.bindings import words_in
from detcheck.pyeval.interpreter import OutOfSteps
from detcheck.pyeval.system import Choice
from detcheck.pyeval.tracked import as_node
from detcheck.pyeval.values import Value
from detcheck.rules.config.names import undefined_name
from detcheck.rules.data.fields import ByteOrderMark
from detcheck.utils.paths import display_path
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

# See `Source.words` for the notation.
_ONLY_IN_A_SCRIPT = regex(r"[.<](get_cfg|DefaultTrainer|DefaultPredictor|instantiate|launch)>?")
_READS_THE_COMMAND = {".parse_args", ".parse_known_args", ".argv"}


def read_script(
    path: str, launch: Launch, package: Package, resolver: Resolver, imported: ImportedModules
) -> ScriptConfig:
    """Return a file as a config. Raises `ConfigError`, or `Unknown` if there is no config in it."""
    while True:  # each further pass skips fewer modules
        try:
            config = Reader(path, launch, package, resolver, imported).read()
        except (ConfigError, Unknown, UsageError):
            if imported.confirm_skips():
                raise
        else:
            if imported.confirm_skips():
                return config


class Reader:
    """One evaluation of a file. Raises `ConfigError` if the file cannot be read."""

    def __init__(
        self, path: str, launch: Launch, package: Package, resolver: Resolver, imported: ImportedModules
    ) -> None:
        self._new_reader = partial(Reader, path, launch, package, resolver, imported)
        place = Place(display_path(path))
        self._config = ScriptConfig(place.path, Node({}, place, place), defaults=package.defaults)
        self._trace = self._config.trace
        self._context = Context(self._config, package, resolver, imported.files)
        self._library = Detectron2Library(self._context, launch)
        self._script = self._library.script
        self._interpreter = self._script.interpreter
        self._config_importer = partial(self._library.lazy_configs.run_import, self._interpreter)
        self._script.modules.statements_to_run = partial(imported.statements_to_run, self._context, self._library)

    def read(self) -> ScriptConfig:
        return read_with_training(self._read_with_choice, self._interpreter.system.choices)

    def written(self) -> Node:
        """Return the config of a LazyConfig file, with its interpolations not yet resolved."""
        variables = self._script.run(importer=self._config_importer)
        cfg = self._library.lazy_configs.collect(self._interpreter, variables)
        return as_node(self._interpreter, cfg, self._interpreter.place)

    def _read_with_choice(self, choice: Choice | None) -> ScriptConfig:
        reader = self if choice is None else self._new_reader()
        reader._interpreter.system.assumed_choice = choice
        return reader._read()

    def _read(self) -> ScriptConfig:
        config = self._config
        own_words = words_in(self._interpreter.sources)  # before any import adds a source
        if self._interpreter.system.launch.arguments is None and own_words & _READS_THE_COMMAND:
            self._trace.step = steps.PASS_COMMAND
        lazy_variables = self._run(own_words)
        self._trace.unchecked += self._script.gaps
        self._trace.missing_data_files = dict(self._interpreter.system.missing_files)
        self._trace.patched_names = frozenset(self._interpreter.patched)
        self._trace.findings += self._undefined_names()
        self._trace.findings += self._byte_order_mark()
        try:
            config.root = self._main_values(lazy_variables)
        except (OutOfSteps, RecursionError):
            raise too_large(Place(config.path)) from None
        sources = self._interpreter.sources
        for source in sources:
            config.documents.setdefault(source.path, Document(Node(None, Place(source.path), Place(source.path))))
            error = source.error
            if error is not None and not source.cell:
                finding = NotebookSyntax.at(error.place, error.message, crashes(error.error), fix=error.fix)
                self._trace.findings.append(finding)
        unseen_code.account_for(self._context, sources, own_words)
        self._library.ground_truth.describe_cached_datasets(self._interpreter)
        return config

    def _run(self, own_words: set[str]) -> dict[str, Value]:
        """Evaluate the file. Return its global variables if it may be a LazyConfig, and otherwise none."""
        is_script = any(_ONLY_IN_A_SCRIPT.fullmatch(word) for word in own_words)
        if is_script or not has_suffix(self._config.path, ".py"):
            self._script.run()
            return {}
        is_whole_config = "<model>" in own_words and "<dataloader>" in own_words
        return self._script.run(CONFIG_MODULE if is_whole_config else "__main__", self._config_importer)

    def _undefined_names(self) -> Iterator[Finding]:
        for name, place in self._script.undefined_names().items():
            yield undefined_name(name, place, OUTCOMES)

    def _byte_order_mark(self) -> Iterator[Finding]:
        path = self._config.path
        if has_suffix(path, ".ipynb") and first_bytes(path).startswith(codecs.BOM_UTF8):
            outcome = Outcome(Severity.ERROR, "Jupyter fails with: NotJSONError: Notebook does not appear to be JSON")
            message = "the notebook starts with a byte order mark"
            yield ByteOrderMark.at(Place(path), message, outcome, fix="save it without one")

    def _main_values(self, lazy_variables: dict[str, Value]) -> Node:
        """Return the values of the first training, or else of the first model, the last cfg or the LazyConfig."""
        runs = self._trace.runs
        if runs:
            return next((run for run in runs if run.mode.trains), runs[0]).config.root
        escaped = self._trace.last_escaped
        if escaped is not None:
            self._trace.skip(f"{escaped.description}, which is not analyzed")
        cfg = self._library.latest_cfg
        if cfg is None:
            return self._lazy_values(lazy_variables)
        has_newer_values = any(slot.is_assigned and not slot.is_consumed for _, slot in cfg.leaves())
        if escaped is not None and not cfg.is_complete and not has_newer_values:
            return escaped.config.root
        return cfg.snapshot(self._interpreter).root

    def _lazy_values(self, variables: dict[str, Value]) -> Node:
        cfg = self._library.lazy_configs.collect(self._interpreter, variables)
        if not cfg.slots and not self._trace.has_problems:
            if self._trace.unchecked or b"detectron2" in first_bytes(self._config.path):
                raise self._trace.nothing_to_check("no Detectron2 config was found in it")
            raise Unknown("no training run was found in it", step="check the config that it trains with")
        if "model" not in cfg.slots or "dataloader" not in cfg.slots:
            return self._library.lazy_runs.snapshot(self._interpreter, cfg).root
        self._config.is_lazy_file = True
        self._trace.findings += check_text(self._config.path, self._interpreter.system.launch.environment)
        return self._library.lazy_runs.run_default_script(self._interpreter, cfg).config.root
