"""`ppdet.utils.cli.ArgsParser`, for the evaluation of a script."""

from __future__ import annotations

from detcheck.config.config import Config
from detcheck.config.nodes import tree
from detcheck.frameworks.paddle.config.resolver import parse_overrides
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.objects import Instance
from detcheck.pyeval.stdlib.arguments import Parser
from detcheck.pyeval.values import Value
from detcheck.utils.records import replace


class ArgsParser(Parser):
    """It has `-c` and `-o`, and turns the words after `-o` into a dict."""

    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__()
        self._is_complete = False  # a fork may have more options
        self.add_argument(interpreter, "-c", "--config")
        self.add_argument(interpreter, "-o", "--opt", nargs="*")

    def _parse(self, interpreter: Interpreter, words: Value, *, allows_extra: bool) -> tuple[Instance, list[str]]:
        flags, extra = super()._parse(interpreter, words, allows_extra=allows_extra)
        launch = interpreter.system.launch
        given = flags.attributes["opt"]
        if isinstance(given, list) and given != list(launch.overrides[: len(given)]):  # the script has its own words
            launch = replace(launch, overrides=given)
        empty = Config(interpreter.place.path, tree({}, interpreter.place))
        flags.attributes["opt"] = parse_overrides(empty, launch).plain()
        return flags, extra
