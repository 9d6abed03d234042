"""The classes that a config names, each with the arguments that it would be built with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from detcheck.config.nodes import MAX_DEPTH, Node
from detcheck.core.component import Component
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.knowledge.extract import ClassSpec, Namespace
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.observed import FieldChanges
from detcheck.frameworks.paddle.steps import NAME_THE_CHECKOUT
from detcheck.utils.records import replace

MAX_MODULES = 2_000  # modules can name each other in a loop


@dataclass(eq=False)
class PaddleComponent(Component):
    """A module, operator, dataset or scheduler."""

    class_name: str  # as the config writes it
    kind: str  # the class that it acts as; for a subclass that changes nothing relevant, that is its parent
    namespace: Namespace
    place: Place
    arguments: dict[Any, Node]  # those that the config writes
    spec: ClassSpec | None  # None if the class is not known
    root: Node  # the whole config, which has the shared values
    label: str = ""
    route: str = ""  # its attribute in the model, such as "yolo_head.loss"
    children: dict[str, PaddleComponent] = field(default_factory=dict)
    is_nested: bool = False  # its owner adds more arguments before it builds it
    is_default: bool = False  # it is named by the signature of its owner, and not by the config
    replaced: Sequence[str] = ()  # classes that a base named here, and whose arguments it has inherited
    is_positional: bool = False  # it is a tag on a list
    change: str = ""  # what its class does differently from its parent
    observed: FieldChanges | None = None  # for an unknown operator, if a smoke test has seen that it keeps all sizes

    def __post_init__(self) -> None:
        self.label = self.label or self.class_name

    @property
    def description(self) -> str:
        """Its class, for a message that says that detcheck does not know it."""
        return f"{self.class_name} (it {self.change})" if self.change else self.class_name

    def written(self, key: str) -> tuple[str, Node] | None:
        """Return the name and node of its own value, or else of the shared value at the top level, or else None."""
        own = self.arguments.get(key)
        is_shared = self.namespace == "module" and self.spec is not None and key in self.spec.shared
        if own is not None and not (is_shared and own.value is None):
            return f"{self.label}.{key}", own
        if is_shared and key in self.root.entries:
            return key, self.root.entries[key]
        return None

    def argument(self, key: str) -> Setting[Any]:
        if written := self.written(key):
            name, node = written
            return node.setting(name)
        name = f"{self.label}.{key}"
        if self.spec is None or key not in self.spec.defaults:
            step = f"set {name} in the config" if self.spec else NAME_THE_CHECKOUT
            raise NotApplicable(f"{name} is not set, and its default is not known", step=step)
        return Setting(name, self.spec.defaults[key], self.place, is_default=True)

    def takes(self, key: str) -> bool:
        """Return whether its class has a parameter with this name."""
        return self.spec is not None and key in self.spec.parameters

    def child(self, key: str) -> PaddleComponent:
        if key not in self.children:
            step = f"set {self.label}.{key}" if self.spec else NAME_THE_CHECKOUT
            raise NotApplicable(f"{self.label}.{key} does not name a module", step=step)
        return self.children[key]

    @property
    def replacement(self) -> Node | None:
        """The value of its section that has replaced the registered module, because it is not a plain mapping."""
        section = self.root.at(self.class_name)
        if self.namespace != "module" or self.spec is None or self.is_nested or section is None or section.tag:
            return None
        return next((node for node in section.history() if not node.is_plain_mapping), None)

    def walk(self) -> Iterator[PaddleComponent]:
        """Yield this component and all that it builds."""
        yield self
        for child in self.children.values():
            yield from child.walk()


class Builder:
    """Makes components from a config in the way that `ppdet.core.workspace.create` builds objects."""

    def __init__(self, root: Node, registry: Registry, observed: Mapping[str, FieldChanges]) -> None:
        self.root = root
        self._observed = observed
        self._registry = registry
        self._module_count = 0

    def component(
        self, name: str, namespace: Namespace, place: Place, arguments: dict[Any, Node], label: str = ""
    ) -> PaddleComponent:
        """Return a component with these arguments, and without children."""
        spec = self._registry.spec(name, namespace)
        kind, change = self._registry.behavior(name) if spec else (name, "")
        observed = self._observed.get(name)
        return PaddleComponent(
            name, kind, namespace, place, arguments, spec, self.root, label, change=change, observed=observed
        )

    def named(self, node: Node, namespace: Namespace, label: str = "") -> PaddleComponent | None:
        """Return the class that a node names with a tag or with a `name` key, or None if it names no class."""
        if node.tag:
            tagged = self.component(node.tag, "tag", node.place, node.entries, label)
            tagged.is_positional = bool(node.items)
            return tagged
        name = node.entries.get("name")
        if name is None or not isinstance(name.value, str):
            return None
        arguments = {key: value for key, value in node.entries.items() if key != "name"}
        return self.component(name.value, namespace, name.place, arguments, label)

    def module(
        self, kind: str, place: Place, route: str = "", inline: dict[Any, Node] | None = None
    ) -> PaddleComponent:
        """Return a module with its children. Its arguments are those of its section, and then the `inline` ones."""
        section = self.root.entries.get(kind)
        if section is not None and section.tag:
            return self.component(section.tag, "tag", section.place, section.entries)
        arguments = dict(section.entries) if section else {}
        arguments.update(inline or {})
        module = self.component(kind, "module", place, arguments)
        module.route = route
        self._module_count += 1
        if self._module_count > MAX_MODULES or route.count(".") > MAX_DEPTH:
            raise Unknown(f"modules name each other in a loop, through {kind}", step="break the loop")
        if module.spec:
            for key in dict.fromkeys([*module.spec.module_parameters, *module.spec.nested]):
                if child := self._child(module, module.spec, key):
                    module.children[key] = child
        return module

    def _child(self, owner: PaddleComponent, spec: ClassSpec, key: str) -> PaddleComponent | None:
        route = f"{owner.route}.{key}".lstrip(".")
        node = owner.arguments.get(key)
        value = node.value if node else spec.defaults.get(key)
        place = node.place if node else owner.place
        if isinstance(value, str) and not (value == "None" and key in spec.creates_if_set):
            child = self.module(value, place, route)
            child.is_default = node is None
            return child
        if node and key in spec.inject:
            named = self.named(node, "module")
            if node.tag:
                return named
            if named:
                child = self.module(named.class_name, named.place, route, named.arguments)
                child.replaced = [str(earlier.value) for earlier in node.entries["name"].history()][1:]
                return child
        if key in spec.nested and (node is None or node.is_plain_mapping):
            arguments = node.entries if node else {}
            nested = self.component(spec.nested[key], "module", place, arguments, f"{owner.label}.{key}")
            return replace(nested, is_nested=True) if nested.spec else None
        return None
