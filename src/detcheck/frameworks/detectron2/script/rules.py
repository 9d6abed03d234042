"""The rules that only a Detectron2 script, a notebook or a LazyConfig file can break."""

from __future__ import annotations

from detcheck.core.topic import Topic
from detcheck.rules.registry import Blocked, Rule


class FrozenConfig(Rule):
    """A key is assigned after `cfg.freeze()`.

    ## Why is this bad?
    A frozen cfg raises `AttributeError` on every assignment, so the script stops at that line.

    ## Example
    ```python script
    cfg.freeze()
    cfg.SOLVER.BASE_LR = 0.001
    ```

    ## Fix
    Set the key before the cfg is frozen, or call `cfg.defrost()` first.
    ```python script
    cfg.SOLVER.BASE_LR = 0.001
    cfg.freeze()
    ```
    """

    name = "frozen-config"
    topic = Topic.CONFIG


class InvalidArgument(Rule):
    """A function or a class of Detectron2 is given a keyword that it does not take, or a value that it rejects.

    ## Why is this bad?
    The call raises `TypeError` or `AssertionError`. If it belongs to the evaluation, that happens only after training.

    ## Example
    ```python script end
    evaluator = COCOEvaluator("my_val", output_folder="output")
    ```

    ## Fix
    Use the names and the types of the function's signature.
    ```python script end
    evaluator = COCOEvaluator("my_val", output_dir="output")
    ```
    """

    name = "invalid-argument"
    topic = Topic.CONFIG


class LateSetting(Rule):
    """A key is assigned after the trainer or the predictor that should read it has been built.

    ## Why is this bad?
    The model, the optimizer, the schedule and the training loader read the cfg when they are built. A later change has
    no effect, and nothing says so.

    `MODEL.WEIGHTS` and `DATASETS.TEST` are read later, and may be set later. A value is not reported if a later
    predictor is built with it.

    ## Example
    ```python script end
    import cv2

    cfg.MODEL.WEIGHTS = os.path.join(cfg.OUTPUT_DIR, "model_final.pth")
    predictor = DefaultPredictor(cfg)
    cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.7
    outputs = predictor(cv2.imread("photo.jpg"))
    ```

    ## Fix
    Set the key first.
    ```python script end
    import cv2

    cfg.MODEL.WEIGHTS = os.path.join(cfg.OUTPUT_DIR, "model_final.pth")
    cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.7
    predictor = DefaultPredictor(cfg)
    outputs = predictor(cv2.imread("photo.jpg"))
    ```
    """

    name = "late-setting"
    topic = Topic.CONFIG


class OverwrittenSetting(Rule):
    """A key is assigned, and then `merge_from_file` overwrites it.

    ## Why is this bad?
    A merge replaces every key that the file or its bases set, so the run does not use your value. If the file is your
    own and not from the model zoo, this may be intended, and the finding is only a note.

    ## Example
    ```python script
    cfg.SOLVER.BASE_LR = 0.001
    cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"))
    cfg.DATASETS.TRAIN = ("my_train",)
    cfg.DATASETS.TEST = ()
    ```

    ## Fix
    Merge the file first.
    ```python script
    cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"))
    cfg.SOLVER.BASE_LR = 0.001
    cfg.DATASETS.TRAIN = ("my_train",)
    cfg.DATASETS.TEST = ()
    ```
    """

    name = "overwritten-setting"
    topic = Topic.CONFIG


class NotInModelZoo(Rule):
    """`model_zoo` is asked for a config, or for weights, that it does not have.

    ## Why is this bad?
    It raises `RuntimeError`. The name must be the path of a file under `configs/` of Detectron2, with its folder.

    ## Example
    ```python script
    cfg.MODEL.WEIGHTS = model_zoo.get_checkpoint_url("faster_rcnn_R_50_FPN_3x.yaml")
    ```

    ## Fix
    ```python script
    cfg.MODEL.WEIGHTS = model_zoo.get_checkpoint_url("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml")
    ```
    """

    name = "not-in-model-zoo"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


class MissingConfig(Rule):
    """A file that a script merges or loads, or that a LazyConfig imports, does not exist.

    ## Why is this bad?
    The script stops at that line. A path in a script is relative to the working directory of the run, and not to the
    script. A file that an earlier line may create is not reported.

    ## Example
    ```python script
    cfg.merge_from_file("configs/solver.yaml")
    ```

    ## Fix
    Correct the path, or create the file. Here it is `configs/solver.yaml`:
    ```yaml file configs/solver.yaml
    SOLVER:
      BASE_LR: 0.001
    ```
    """

    name = "missing-config"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


class NotebookSyntax(Rule):
    """A `.py` file has a line that only IPython can run, such as `!pip install`.

    ## Why is this bad?
    Python raises `SyntaxError` before it runs any line of the file. Scripts that are exported from Colab often have
    such lines.

    ## Example
    ```python script
    !nvidia-smi
    ```

    ## Fix
    Remove the line, or use `os.system`.
    ```python script
    os.system("nvidia-smi")
    ```
    """

    name = "notebook-syntax"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


class RegisteredTwice(Rule):
    """A dataset is registered under a name that an earlier line or a built-in dataset has taken.

    ## Why is this bad?
    `DatasetCatalog` raises `AssertionError`. The main branch of Detectron2 allows registering the same COCO files
    twice, but version 0.6 does not. If your installed copy is not found, that case is a warning.

    ## Example
    `my_train` is already registered.
    ```python script
    register_coco_instances("my_train", {}, "data/coco/val.json", "data/images")
    ```

    ## Fix
    Give each dataset its own name, and register it once.
    ```python script
    register_coco_instances("my_test", {}, "data/coco/val.json", "data/images")
    ```
    """

    name = "registered-twice"
    topic = Topic.ANNOTATIONS


class LoopVariableInLambda(Rule):
    """A loop registers several datasets with a lambda that reads the loop variable.

    ## Why is this bad?
    The lambda is called after the loop has ended, when the variable has its last value. All the names then give the
    same data, so a model may train on its validation set.

    ## Example
    ```python script
    import my_reader

    for part in ("train", "val"):
        DatasetCatalog.register(f"cells_{part}", lambda: my_reader.read(part))
    cfg.DATASETS.TRAIN = ("cells_train",)
    ```

    ## Fix
    Give the value to the lambda as a default, which is computed at once.
    ```python script
    import my_reader

    for part in ("train", "val"):
        DatasetCatalog.register(f"cells_{part}", lambda part=part: my_reader.read(part))
    cfg.DATASETS.TRAIN = ("cells_train",)
    ```
    """

    name = "loop-variable-in-lambda"
    topic = Topic.ANNOTATIONS


class InvalidMetadataUse(Rule):
    """Metadata such as `thing_classes` is set again to another value, or is read before it is set.

    ## Why is this bad?
    A second value raises `AssertionError`. `register_coco_instances` does not open the file, so until the dataset is
    loaded, reading `thing_classes` raises `AttributeError`. `DatasetCatalog.register` sets no metadata at all.

    ## Example
    ```python script
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(MetadataCatalog.get("my_train").thing_classes)
    ```

    ## Fix
    Load the dataset first, and set each value only once.
    ```python script
    DatasetCatalog.get("my_train")
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(MetadataCatalog.get("my_train").thing_classes)
    ```
    """

    name = "invalid-metadata-use"
    topic = Topic.CATEGORIES


class EvaluatorWithoutFolder(Rule):
    """`COCOEvaluator` has no `output_dir`, and its dataset is not a COCO file.

    ## Why is this bad?
    The evaluator must convert the dataset to a COCO file. Without a folder for it, it raises `ValueError`, usually
    after the whole training.

    ## Example
    ```python script end
    DatasetCatalog.register("my_dicts", lambda: [])
    evaluator = COCOEvaluator("my_dicts")
    ```

    ## Fix
    ```python script end
    DatasetCatalog.register("my_dicts", lambda: [])
    MetadataCatalog.get("my_dicts").thing_classes = ["circle", "square"]
    evaluator = COCOEvaluator("my_dicts", output_dir=cfg.OUTPUT_DIR)
    ```
    """

    name = "evaluator-without-folder"
    topic = Topic.EVALUATOR


class WeightsNeverLoaded(Rule):
    """A model is trained, evaluated or called before its weights are loaded, so `MODEL.WEIGHTS` has no effect.

    ## Why is this bad?
    Building a trainer, or `build_model`, does not load any weights. The model keeps its random weights without a
    warning. Training on a small dataset then gives a much worse result, and an evaluation gives an AP of 0.

    ## Example
    ```python script
    DefaultTrainer(cfg).train()
    ```

    ## Fix
    Load the weights first. To train from scratch, set `MODEL.WEIGHTS` to `""`.
    ```python script
    trainer = DefaultTrainer(cfg)
    trainer.resume_or_load(resume=False)
    trainer.train()
    ```
    """

    name = "weights-never-loaded"
    topic = Topic.WEIGHTS
