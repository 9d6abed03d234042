"""A config after the changes that a script makes between `load_config` and the start of its run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from detcheck.config.config import Config
from detcheck.config.nodes import Node, tree
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.outcome import Severity
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic

Route = tuple[str | int, ...]
PASS_SMOKE = "pass --smoke, which sees the real value"
# The keys that cannot affect the findings of all topics, each with those that it can affect.
_TOPICS_OF_KEY: dict[object, tuple[Topic, ...]] = {
    **dict.fromkeys(("epoch", "snapshot_epoch", "LearningRate", "OptimizerBuilder"), (Topic.SCHEDULE,)),
    **dict.fromkeys(("weights", "pretrain_weights"), (Topic.WEIGHTS,)),
    **dict.fromkeys(("save_dir", "log_iter", "worker_num", "use_gpu", "use_xpu", "use_npu", "norm_type"), ()),
}


class UnknownEdit(Struct, frozen=True):
    """A change whose result is not known. The config keeps the value from before it."""

    route: Route  # empty for the whole config
    cause: str

    @property
    def gap(self) -> Gap:
        name = ".".join(map(str, self.route)) or "any value"
        topic = Topic.CONFIG if self.route and self.route[0] in _TOPICS_OF_KEY else Topic.SCRIPT
        return Gap(topic, f"the script may change {name}: {self.cause}", PASS_SMOKE)

    def may_affect(self, finding: Finding, topic: Topic, root: Node) -> bool:
        node = root.at(*self.route) if self.route else None
        places = {finding.place, *(related.place for related in finding.related)}
        if node and any(places & {inner.place, inner.key_place} for inner in node.subtree()):
            return True
        if node is None and self.route and str(self.route[-1]) in finding.message:  # it says that the key is missing
            return True
        if self.gap.topic is Topic.SCRIPT:
            return finding.severity is Severity.ERROR
        return topic in _TOPICS_OF_KEY[self.route[0]]


@dataclass
class EditedConfig(Config):
    code: str = ""  # of the script
    mode: Mode | None = None  # None if the script does not show it
    folder: str = ""  # the working directory when the run starts, from the root
    unknown_edits: Sequence[UnknownEdit] = field(default_factory=list)
    later_runs: Sequence[Gap] = field(default_factory=list)  # only the first run of a script is followed
    may_arrive: Callable[[str], str] = lambda path: ""  # why the script may create a file that is missing now


def assign(root: Node, route: Sequence[str | int], value: Node) -> None:
    """Set a value, and keep the earlier one as overridden. A module that the config has no section for gets one."""
    if len(route) > 1:
        root.value.setdefault(route[0], tree({}, value.place))
    parent = root.at(*route[:-1])
    earlier = root.at(*route)
    if earlier is not None and earlier.plain() == value.plain():
        return
    if parent is not None and (earlier is not None or isinstance(parent.value, dict)):
        value.overrode = earlier
        parent.value[route[-1]] = value
