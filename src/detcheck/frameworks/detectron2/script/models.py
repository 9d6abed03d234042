"""Models, their loaders, their evaluators and their checkpoints, as a script puts them together."""

from __future__ import annotations

import ast
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from detcheck.findings import Finding, Place, Related, Unknown
from detcheck.frameworks.detectron2.catalog import Loader
from detcheck.frameworks.detectron2.outcomes import crash, loss
from detcheck.frameworks.detectron2.script.catalogs import Catalogs
from detcheck.frameworks.detectron2.script.cfg import Section, may_arrive
from detcheck.frameworks.detectron2.script.record import Fault, Feed, Load, Record, Use
from detcheck.frameworks.detectron2.script.trees import Slot, as_node
from detcheck.frameworks.detectron2.settings import Settings
from detcheck.frameworks.detectron2.splits import Handling
from detcheck.plan import Mode, Role, Setting
from detcheck.pyeval.machine import Machine
from detcheck.pyeval.objects import Function, Instance, Partial
from detcheck.pyeval.values import Native, Opaque, Thing, Undecided, Value, is_known, known
from detcheck.words import shown

_BUILT_INTO_A_MODEL = re.compile(r"MODEL\.(?!WEIGHTS|DEVICE).*|TEST\.DETECTIONS_PER_IMAGE")
_BUILT_INTO_A_TRAINER = re.compile(
    r"MODEL\.(?!WEIGHTS|DEVICE|.*_TEST$).*|SOLVER\..*|DATASETS\.TRAIN|INPUT\.(.*_TRAIN|CROP\..*|RANDOM_FLIP)"
    r"|OUTPUT_DIR|TEST\.EVAL_PERIOD|MODEL\.WEIGHTS"
)
_LEAVES_THE_MAPPER_STOCK = {"is_train", "augmentations", "image_format", "recompute_boxes"}
_CHECKPOINT = re.compile(r"model_(final|best|\d+)\.pth")
_CLASS_COUNTS = ("MODEL.ROI_HEADS.NUM_CLASSES", "MODEL.RETINANET.NUM_CLASSES")
_MOST_USES = 50
READ_BY = {  # the keys that only Detectron2's own function is known to read
    "build_optimizer": (
        "SOLVER.CLIP_GRADIENTS",
        "SOLVER.BASE_LR",
        "SOLVER.MOMENTUM",
        "SOLVER.NESTEROV",
        "SOLVER.WEIGHT_DECAY",
    ),
    "build_lr_scheduler": ("SOLVER.LR_SCHEDULER_NAME", "SOLVER.STEPS", "SOLVER.WARMUP_", "SOLVER.GAMMA"),
    "build_hooks": ("SOLVER.CHECKPOINT_PERIOD", "TEST.EVAL_PERIOD", "TEST.PRECISE_BN"),
}


class Model(Thing):
    name = "a model"

    def __init__(self, models: Models, use: Use, cfg: Section | None) -> None:
        self._models, self.use, self.cfg = models, use, cfg
        self.built_from = dict(cfg.leaves()) if cfg else {}

    def get(self, machine: Machine, name: str) -> Value:
        if name in ("train", "parameters", "named_parameters", "named_modules"):
            self._models.optimises(machine, self)
        elif name == "load_state_dict":
            self.forget(machine, machine.unknown(name))
        if name in ("to", "cuda", "cpu", "eval", "train", "float", "half"):
            return Native(lambda *_, **__: self, name)
        return machine.unknown(f"{name} of the model")

    def call(self, machine: Machine, call: object) -> Value:
        machine.risks += 1
        self.use.predicts = True
        return machine.unknown("the output of the model")

    def forget(self, machine: Machine, why: Opaque) -> list[Value]:
        self.use.may_be_loaded = self.use.may_change = True
        return []


@dataclass(repr=False, eq=False)
class DataLoader(Thing):
    feeds: list[Feed]
    name: str = "a data loader"


@dataclass(repr=False, eq=False)
class Evaluator(Thing):
    """One of COCO's, or several of any kind."""

    scorings: dict[str, Handling]  # by dataset
    name: str = "an evaluator"

    def joined(self, machine: Machine, other: Value, why: Opaque) -> Value:
        return Evaluator({})


class Stock(Thing):
    """A part that Detectron2 has made in its usual way."""


class Checkpointer(Thing):
    name = "a checkpointer"

    def __init__(self, models: Models, model: Value) -> None:
        self._models, self._model = models, model

    def get(self, machine: Machine, name: str) -> Value:
        if name == "load":
            return Native(lambda _, path, *__, **___: self._load(machine, path, False), name)
        if name == "resume_or_load":
            return Native(lambda _, path, resume=True: self._load(machine, path, resume), name)
        if name.startswith("_") and isinstance(self._model, Model):
            self._model.use.may_be_loaded = True
        return machine.unknown(f"{name} of the checkpointer")

    def _load(self, machine: Machine, path: Value, resumes: Value) -> Value:
        for use in () if isinstance(self._model, Model) else self._models.record.uses:
            use.may_be_loaded = use.may_change = True
        if isinstance(self._model, Model):
            slot = self._model.cfg.slot("MODEL.WEIGHTS") if self._model.cfg else None
            is_key = slot and slot.value is path
            self._models.load(
                machine, self._model, slot if is_key else Slot(path, machine.place_of(path), machine.place), resumes
            )
        return machine.unknown("a checkpoint")

    def forget(self, machine: Machine, why: Opaque) -> list[Value]:
        return [self._model]


class Models:
    def __init__(self, record: Record, catalogs: Catalogs) -> None:
        self.record, self._catalogs = record, catalogs
        self._latest: Model | None = None
        self._awaiting: Model | None = None  # it has an optimiser, and no loader yet
        self._spare_loaders: list[DataLoader] = []

    def table(self) -> dict[str, Value]:
        return {
            "build_model": Native(self.build),
            "build_optimizer": Native(self.optimizer),
            "build_lr_scheduler": Native(lambda _, cfg, optimizer: self.stock("build_lr_scheduler")),
            "create_ddp_model": Native(lambda _, model, **__: model, "create_ddp_model"),
            "build_detection_train_loader": Native(self.train_loader),
            "build_detection_test_loader": Native(self.test_loader),
            "get_detection_dataset_dicts": Native(self._dataset_dicts),
            "DatasetMapper": Native(_mapper, "DatasetMapper"),
            "COCOEvaluator": Native(self._coco_evaluator, "COCOEvaluator"),
            "DatasetEvaluators": Native(lambda _, evaluators: together(evaluators), "DatasetEvaluators"),
            "inference_on_dataset": Native(self.evaluate),
            "DetectionCheckpointer": Native(
                lambda _, model, *__, **___: Checkpointer(self, model), "DetectionCheckpointer"
            ),
        }

    def add(self, machine: Machine, use: Use) -> None:
        # In a loop of unknown length, the first pass is the one whose values are real.
        is_repeat = machine.doubt is not None and any(earlier.place == use.place for earlier in self.record.uses)
        if len(self.record.uses) == _MOST_USES:
            self.record.gaps.append(f"it builds more than {_MOST_USES} models")
        elif not is_repeat:
            self.record.uses.append(use)
            machine.progress += 1

    def build(self, machine: Machine, cfg: Value) -> Value:
        machine.risks += 1
        if not isinstance(cfg, Section):
            why = machine.because(cfg, "a cfg that is not known")
            self.record.gaps.append(f"the cfg at {machine.place._replace(column=None)} is not known: {why.reason}")
            self._catalogs.may_load_any(machine)
            return why
        model = Model(self, Use(cfg.snapshot(machine), machine.place, self.record.devices), cfg)
        for slot in model.built_from.values():
            slot.is_built = True
            if slot.replaced:
                self.record.note(machine, Fault.OVERWRITTEN, slot.replaced)
        self.add(machine, model.use)
        for function, keys in READ_BY.items():
            model.use.unread |= dict.fromkeys(keys, f"Detectron2's own {function} is not used")
        self._latest = model
        return model

    def optimizer(self, machine: Machine, cfg: Value, model: Value) -> Value:
        if isinstance(model, Model):
            self.optimises(machine, model)
        return self.stock("build_optimizer")

    def optimises(self, machine: Machine, model: Model) -> None:
        """Outside a trainer, a model trains once it has an optimiser, and a loader of its own training sets."""
        if model.use.mode.trains or model.use.is_predictor or model.cfg is None:
            return
        model.use.may_change, self._awaiting = True, model
        wanted = model.built_from.get("DATASETS.TRAIN")
        names: Value = wanted.value if wanted else None
        names = [names] if isinstance(names, str) else names
        for loader in self._spare_loaders if is_known(names) and isinstance(names, (list, tuple)) else ():
            if [feed.name for feed in loader.feeds] == list(names):
                self.start_training(machine, model, loader)
                break

    def stock(self, function: str) -> Stock:
        """Detectron2's own function is called for the latest model, so its keys are read."""
        if self._latest:
            for key in READ_BY[function]:
                self._latest.use.unread.pop(key, None)
        return Stock()

    def start_training(self, machine: Machine, model: Model, loader: DataLoader) -> None:
        use = model.use
        use.mode, use.feeds = Mode.TRAIN, [*loader.feeds]
        self._awaiting, self._spare_loaders = None, []
        with suppress(Unknown, Undecided):
            use.output = os.path.abspath(machine.system.locate(Settings(use.config).setting("OUTPUT_DIR", str).value))

    def _names(self, machine: Machine, names: Value, role: Role, place: Place, handling: Handling) -> list[Feed]:
        names = [names] if isinstance(names, str) else names
        if not is_known(names) or not isinstance(names, (list, tuple)):
            why = machine.because(names, "a value that is no name")
            self.record.gaps.append(f"the dataset at {place._replace(column=None)} is not known: {why.reason}")
            self._catalogs.may_load_any(machine)
            return []
        return [self._catalogs.load(machine, str(name), role, place, handling) for name in names[:100]]

    def _dataset_dicts(self, machine: Machine, names: Value, *_: Value, **__: Value) -> Value:
        for name in [names] if not isinstance(names, (list, tuple)) else names:
            self._catalogs.load_alone(machine, name)
        return machine.unknown("the dicts of a dataset")

    def train_loader(self, machine: Machine, cfg: Value = None, mapper: Value = None, **named: Value) -> Value:
        if not isinstance(cfg, Section) or named.get("dataset") is not None:
            self._catalogs.may_load_any(machine)
            return machine.unknown("a data loader of the script's own")
        names = current(machine, cfg, "DATASETS.TRAIN")
        loader = DataLoader(self._names(machine, names.value, Role.TRAIN, names.place, _handling(machine, mapper)))
        for name, slot in cfg.leaves():
            slot.is_built |= name.startswith(("DATASETS.", "INPUT.", "SOLVER.IMS_PER_BATCH"))
        if _may_relabel(mapper) and self._latest:
            self._latest.use.unread |= dict.fromkeys(_CLASS_COUNTS, "a mapper of your own may change the labels")
        self._spare_loaders.append(loader)
        self.list_only(machine, loader)
        if self._awaiting:
            self.optimises(machine, self._awaiting)
        return loader

    def list_only(self, machine: Machine, loader: DataLoader) -> None:
        if machine.doubt is None:
            listed = Handling(maps=False, scored=False)
            self.record.listings += (replace(feed, role=Role.TEST, handling=listed) for feed in loader.feeds)

    def test_loader(
        self, machine: Machine, cfg: Value = None, dataset_name: Value = None, mapper: Value = None, **_: Value
    ) -> Value:
        if not isinstance(cfg, Section):
            self._catalogs.may_load_any(machine)
            return machine.unknown("a data loader of the script's own")
        listed = cfg.slot("DATASETS.TEST")
        is_listed = (
            listed and isinstance(listed.value, (list, tuple)) and any(one is dataset_name for one in listed.value)
        )
        place = listed.place if listed and is_listed else machine.place_of(dataset_name)
        loader = DataLoader(self._names(machine, dataset_name, Role.EVAL, place, _handling(machine, mapper)))
        self.list_only(machine, loader)
        return loader

    def _coco_evaluator(
        self,
        machine: Machine,
        dataset_name: Value,
        tasks: Value = None,
        distributed: Value = True,
        output_dir: Value = None,
        **named: Value,
    ) -> Value:
        if not isinstance(dataset_name, str):
            return Evaluator({})
        sigmas = named.get("kpt_oks_sigmas", ())
        place = machine.place_of(sigmas)
        if isinstance(tasks, Section) and (slot := tasks.slot("TEST.KEYPOINT_OKS_SIGMAS")):
            sigmas, place, tasks = slot.value, slot.place, None
        entry, held = self._catalogs.entries.get(dataset_name), self._catalogs.metadata_of(machine, dataset_name)
        if entry is None and "json_file" not in held.values and not held.may_hold_more:
            self._catalogs.load_alone(machine, dataset_name)
        is_function = entry and entry.is_certain and entry.loader is not Loader.COCO
        if is_function and output_dir is None and "json_file" not in held.values and not held.may_hold_more:
            outcome = crash("ValueError: output_dir must be provided to COCOEvaluator for datasets not in COCO format.")
            message = f"COCOEvaluator has no output_dir, to which it could convert {dataset_name}"
            finding = Finding(machine.place, message, outcome, "pass output_dir=cfg.OUTPUT_DIR")
            self.record.crashes(machine, Fault.EVALUATOR, finding, "ValueError")
        if is_function:
            machine.heap.touch(held.values).setdefault("json_file", machine.unknown("a converted dataset"))
        if not is_known(tasks):
            return Evaluator({})
        given = as_node(machine, sigmas, place)
        return Evaluator({dataset_name: Handling(tasks=None if tasks is None else tuple(tasks), sigmas=given)})

    def evaluate(
        self, machine: Machine, model: Value, data_loader: Value, evaluator: Value = None, *_: Value, **__: Value
    ) -> Value:
        machine.risks += 1
        if isinstance(model, Model) and isinstance(data_loader, DataLoader):
            self.report_late(machine, model)
            use, scorings = model.use, together(evaluator).scorings
            use.predicts = True
            use.mode = Mode.TRAIN_AND_EVAL if use.mode.trains else Mode.EVAL
            for feed in data_loader.feeds:
                scoring = scorings.get(feed.name)
                handling = feed.handling._replace(scored=False)
                if scoring:
                    handling = feed.handling._replace(tasks=scoring.tasks, sigmas=scoring.sigmas)
                else:
                    use.unchecked["evaluator"] = f"{feed.name} is not scored by a COCOEvaluator of its own name"
                use.feeds.append(replace(feed, role=Role.EVAL, handling=handling))
        return machine.unknown("the results of an evaluation")

    def load(
        self, machine: Machine, model: Model, slot: Slot | None, resumes: Value = False, name: str = "the checkpoint"
    ) -> None:
        use = model.use
        machine.risks += 1
        if use.has_trained or slot is None or len(use.loads) == _MOST_USES:
            return
        slot.is_built = use.may_be_loaded = True
        is_key = model.cfg is not None and slot is model.cfg.slot("MODEL.WEIGHTS")
        setting = (
            current(machine, model.cfg, "MODEL.WEIGHTS")
            if model.cfg and is_key
            else Setting(name, slot.value, slot.place)
        )
        try:
            path = machine.system.from_root(setting.value) if known(setting.value) else ""
        except (Undecided, TypeError) as error:
            why = machine.because(getattr(error, "value", None), "a value that is no path")
            use.may_change, use.unchecked["pretrained head"] = True, f"{setting.name} is not known: {why.reason}"
            return
        load = Load(replace(setting, value=path), may_arrive(machine, path), resumes is True)
        folder, file = os.path.split(os.path.abspath(machine.system.launch.locate(path)))
        for earlier in (one for one in self.record.uses if one is not use and one.mode.trains):
            if resumes is not False and earlier.output == use.output:
                load = Load(Setting("the last checkpoint", "model_final.pth", setting.place), "", trained_by=earlier)
            elif earlier.output == folder and _CHECKPOINT.fullmatch(file):
                load.trained_by = earlier
            elif file.endswith(".pth"):
                load.may_arrive = f"the training at {earlier.place._replace(column=None)} may write it"
        use.loads.append(load)

    def report_late(self, machine: Machine, model: Model, *, trains: bool = False) -> None:
        built_in = _BUILT_INTO_A_TRAINER if trains else _BUILT_INTO_A_MODEL
        for name, slot in model.cfg.leaves() if model.cfg else ():
            old = model.built_from.get(name)
            if (
                old
                and slot.is_assigned
                and not slot.is_built
                and built_in.fullmatch(name)
                and is_known([old.value, slot.value])
            ):
                before, after = old.node(machine).plain(), slot.node(machine).plain()
                finding = Finding(
                    slot.place,
                    f"{name} is set to {shown(after)} after the model is built",
                    loss(f"goes on with {shown(before)}"),
                    "move this line above that one",
                    [Related(model.use.place, "the cfg counts as it stands here")],
                )
                if before != after:
                    self.record.note(machine, Fault.LATE, finding)
        machine.spend(50)


def current(machine: Machine, cfg: Section, key: str) -> Setting[Value]:
    """A key as it stands now, under the overrides of the check."""
    if any(text.partition("=")[0].strip() == key for text in machine.system.launch.overrides):
        with suppress(Unknown):
            return Settings(cfg.snapshot(machine)).setting(key)
    slot = cfg.slot(key)
    if slot is None:
        return Setting(key, machine.unknown(f"{key}, which the cfg lacks"), machine.place)
    return Setting(key, slot.value, slot.place)


def together(evaluators: Value) -> Evaluator:
    if isinstance(evaluators, (list, tuple)):
        return Evaluator(
            {name: how for one in evaluators if isinstance(one, Evaluator) for name, how in one.scorings.items()}
        )
    return evaluators if isinstance(evaluators, Evaluator) else Evaluator({})


def _mapper(machine: Machine, cfg: Value = None, *_: Value, **named: Value) -> Value:
    is_stock = isinstance(cfg, Section) and named.keys() <= _LEAVES_THE_MAPPER_STOCK
    return Stock() if is_stock else machine.unknown("a mapper with settings of its own")


def _may_relabel(mapper: Value) -> bool:
    if isinstance(mapper, Instance):
        mapper = mapper.kind.names.get("__call__")
    mapper = mapper.function if isinstance(mapper, Partial) else mapper
    return isinstance(mapper, Function) and bool(re.search("category_id|gt_classes", ast.unparse(mapper.node)))


def _handling(machine: Machine, mapper: Value) -> Handling:
    is_patched = any(name.startswith(("detectron2.data", "detectron2.structures")) for name in machine.patched)
    takes_cut_images = any(name.endswith("LOAD_TRUNCATED_IMAGES") for name in machine.patched)
    is_stock = (mapper is None or isinstance(mapper, Stock)) and not is_patched
    return Handling(stock_mapper=is_stock, takes_cut_images=takes_cut_images)
