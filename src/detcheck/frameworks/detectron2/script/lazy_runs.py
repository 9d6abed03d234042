"""The runs of a LazyConfig: those that a script starts with `instantiate`, and that of a config checked by itself."""

from __future__ import annotations

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.core.launch import Mode
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, LazyTree, calls_in
from detcheck.frameworks.detectron2.data.lazy_feeds import feeds_of
from detcheck.frameworks.detectron2.script.checkpointer import Checkpointer
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.datasets import Datasets
from detcheck.frameworks.detectron2.script.dict_config import DictConfig
from detcheck.frameworks.detectron2.script.ground_truth import GroundTruth
from detcheck.frameworks.detectron2.script.models import Model, Models
from detcheck.frameworks.detectron2.script.trace import ModelRun
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.tracked import Slot, as_node
from detcheck.pyeval.values import UnknownValue, Value

_LOADER_ROLES: dict[tuple[Value, ...], Role] = {("dataloader", "train"): Role.TRAIN, ("dataloader", "test"): Role.EVAL}


class _Instantiated(Struct):
    """The run that the parts of one config belong to."""

    root: DictConfig  # kept so that its id is not reused
    model: Model
    has_model: bool = False  # if not, only its data loaders have been instantiated so far


class LazyRuns:
    def __init__(self, context: Context, models: Models, datasets: Datasets, ground_truth: GroundTruth) -> None:
        self._ground_truth = ground_truth
        self._context = context
        self._models = models
        self._datasets = datasets
        self._instantiated: dict[int, _Instantiated] = {}

    def table(self) -> dict[str, Value]:
        return {"instantiate": Native(self._instantiate)}

    def snapshot(self, interpreter: Interpreter, cfg: DictConfig) -> LazyTree:
        """Return the current values of a config, with the overrides of the check applied."""
        root = as_node(interpreter, cfg, interpreter.place._replace(line=None, column=None))
        return LazyTree.of(self._context.script, root, interpreter.system.launch.overrides)

    def run_default_script(self, interpreter: Interpreter, cfg: DictConfig) -> ModelRun:
        """Record and return the run that Detectron2's `lazyconfig_train_net.py` would make of a config."""
        self._datasets.registry.is_left_to_script = True
        config = self.snapshot(interpreter, cfg)
        model = self._models.add(interpreter, config, None)
        mode = interpreter.system.launch.mode
        if mode.trains:
            self._add_loader(interpreter, model.run, config, Role.TRAIN)
        if mode.evaluates:
            self._add_loader(interpreter, model.run, config, Role.EVAL)
            self._build_evaluators(interpreter, config)
        checkpoint = config.root.at("train", "init_checkpoint")
        if checkpoint is not None:
            model.run.predicts = True
            output = config.root.at("train", "output_dir") or checkpoint
            folder = Setting("train.output_dir", _value_of(config.root.at("train", "output_dir")), output.place)
            Checkpointer(self._context, model, folder, has_training_state=True).load_weights(
                interpreter,
                Slot(_value_of(checkpoint), checkpoint.place, checkpoint.key_place),
                resume=mode.trains and interpreter.system.launch.resume is not None,
                name="train.init_checkpoint",
            )
        return model.run

    def _build_evaluators(self, interpreter: Interpreter, config: LazyTree) -> None:
        evaluators = config.root.at("dataloader", "evaluator")
        if evaluators is None:
            return
        for _, call in calls_in(evaluators, ""):
            name = call.at("dataset_name")
            if call.get(TARGET) == "COCOEvaluator" and name is not None and isinstance(_value_of(name), str):
                allows_cache = _value_of(call.at("allow_cached_coco"), default=True)
                folder = _value_of(call.at("output_dir"))
                self._ground_truth.prepare(interpreter, name.value, folder, call.place, allows_cache=allows_cache)

    def _add_loader(self, interpreter: Interpreter, run: ModelRun, config: LazyTree, role: Role) -> None:
        for name, place, handling in feeds_of(config, role, run.unchecked):
            run.datasets.append(self._datasets.load(interpreter, name, role, place, handling))
        if role is Role.TRAIN:
            run.mode = Mode.TRAIN_AND_EVAL if run.mode.evaluates else Mode.TRAIN
        else:
            run.mode = Mode.TRAIN_AND_EVAL if run.mode.trains else Mode.EVAL

    def _instantiate(self, interpreter: Interpreter, cfg: Value) -> Value:
        interpreter.risky_operations += 1
        if isinstance(cfg, DictConfig):
            root, route = cfg.position()
            if route == ("model",):
                return self._instantiate_model(interpreter, root)
            if route == ("dataloader", "evaluator"):
                self._build_evaluators(interpreter, self.snapshot(interpreter, root))
            if route in _LOADER_ROLES:
                return self._instantiate_loader(interpreter, root, _LOADER_ROLES[route])
        return interpreter.unknown("instantiate()")

    def _start_run(self, interpreter: Interpreter, root: DictConfig, config: LazyTree) -> _Instantiated:
        self._instantiated[id(root)] = _Instantiated(root, self._models.add(interpreter, config, None))
        return self._instantiated[id(root)]

    def _instantiate_model(self, interpreter: Interpreter, root: DictConfig) -> Model:
        config = self.snapshot(interpreter, root)
        current = self._instantiated.get(id(root))
        if current is None or current.has_model:
            current = self._start_run(interpreter, root, config)
        current.has_model = True
        current.model.run.config = config
        return current.model

    def _instantiate_loader(self, interpreter: Interpreter, root: DictConfig, role: Role) -> UnknownValue:
        config = self.snapshot(interpreter, root)
        current = self._instantiated.get(id(root)) or self._start_run(interpreter, root, config)
        self._add_loader(interpreter, current.model.run, config, role)
        if role is Role.TRAIN:
            current.model.run.weights_may_change = True
        return interpreter.unknown("a data loader")


def _value_of(node: Node | None, default: Value = None) -> Value:
    if node is None:
        return default
    return UnknownValue("a value that is not known", node.place) if node.tag else node.value
