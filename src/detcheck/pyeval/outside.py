"""What is assumed of libraries, whose code is not read."""

from __future__ import annotations

import re
import sys

# They change no argument, and know nothing of a training framework's registries.
_HARMLESS = re.compile(
    r"IPython|PIL|albumentations|azureml|boto3|clearml|click|colorama|comet_ml|cv2|dagshub|dotenv|fiftyone|fire|fvcore"
    r"|gdown|google|huggingface_hub|hydra|imageio|imgaug|imutils|iopath|ipywidgets|joblib|kaggle\w*|labelme\w*|loguru"
    r"|lxml|matplotlib|mlflow|mpl_toolkits|natsort|neptune|numba|numpy|opendatasets|optuna|pandas|plotly|psutil"
    r"|pycocotools|pydicom|pylab|rasterio|requests|rich|roboflow|scipy|seaborn|shapely|six|skimage|sklearn|supervision"
    r"|tabulate|tensorboard\w*|tensorflow|termcolor|tifffile|timm|torch|torchvision|tqdm|typer|wandb|wget|xmltodict|yaml"
)
_RUNS_CODE = re.compile(r"builtins\.(exec|globals|locals|__import__)|(importlib|runpy)\.")
_WRITES = re.compile(
    r"(?i)download|retrieve|extract|unzip|unpack|mount|copy(file|tree|2|_tree)|shutil\.(copy|move)|rename|symlink"
    r"|os\.(system|popen|replace|link)|subprocess\.|get_ipython|upload|convert$|export|imwrite|imsave|(^|\.)save$|to_json"
    r"|write_(text|bytes)|restore|get_local_copy|get_file|get_coco"
)
_CHANGES = re.compile(r"shuffle|heap|insort|setattr|setitem|reduce|attrgetter")


def is_harmless(name: str) -> bool:
    package = name.partition(".")[0]
    return not runs_code(name) and (package in sys.stdlib_module_names or bool(_HARMLESS.fullmatch(package)))


def runs_code(name: str) -> bool:
    return bool(_RUNS_CODE.match(name))


def may_write(name: str) -> bool:
    """Whether a call of this name may bring files."""
    return bool(_WRITES.search(name))


def changes_argument(name: str) -> bool:
    return bool(_CHANGES.search(name))
