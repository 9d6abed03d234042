"""What is assumed about libraries, whose code is not read."""

from __future__ import annotations

import sys
from functools import lru_cache

from detcheck.pyeval.outputs import OutputKind
from detcheck.pyeval.values import Call, Value
from detcheck.utils.patterns import regex

# These do not change their arguments, and do not use a training framework's registries.
_HARMLESS = regex(
    r"IPython|PIL|albumentations|azureml|boto3|clearml|click|colorama|comet_ml|cv2|dagshub|dotenv|fiftyone|fire|fvcore"
    r"|gdown|google|huggingface_hub|hydra|imageio|imgaug|imutils|iopath|ipywidgets|joblib|kaggle\w*|labelme\w*|loguru"
    r"|lxml|matplotlib|mlflow|mpl_toolkits|natsort|neptune|numba|numpy|opendatasets|optuna|pandas|plotly|psutil"
    r"|pycocotools|pydicom|pylab|rasterio|requests|rich|roboflow|scipy|seaborn|shapely|six|skimage|sklearn|supervision"
    r"|tabulate|tensorboard\w*|tensorflow|termcolor|tifffile|timm|torch|torchvision|tqdm|typer|wandb|wget|xmltodict|yaml"
)
_RUNS_CODE = regex(r"builtins\.(exec|globals|locals|__import__)|(importlib|runpy)\.")
_WRITES = regex(
    r"(?i)download|retrieve|extract|unzip|unpack|mount|copy(file|tree|2|_tree)|shutil\.(copy|move)|rename|symlink"
    r"|os\.(system|popen|replace|link)|subprocess\.|get_ipython|upload|convert$|export|imwrite|imsave|(^|\.)save$|to_json"
    r"|write_(text|bytes)|restore|get_local_copy|get_file|get_coco|(as|to)_(coco|pascal_voc)|load_zoo_dataset"
)
# The index and the keyword of the argument that says where a function of `_WRITES` puts its files
_DESTINATIONS = {
    regex(r"shutil\.(copy\w*|move)|os\.(rename|replace|symlink|link)"): (1, "dst", OutputKind.FILES),
    regex(r"shutil\.unpack_archive"): (1, "extract_dir", OutputKind.FILES),
    regex(r"urllib\.request\.urlretrieve"): (1, "filename", OutputKind.FILES),
    regex(r"gdown\.download"): (1, "output", OutputKind.FILES),
    regex(r"torch\.save"): (1, "f", OutputKind.FILES),
    regex(r"google\.colab\.drive\.mount"): (0, "mountpoint", OutputKind.DRIVE),
    regex(r".*\.(imwrite|imsave)"): (0, "filename", OutputKind.IMAGES),
}
_CHANGES = regex(r"shuffle|heap|insort|setattr|setitem")


@lru_cache(4096)
def is_harmless(name: str) -> bool:
    """Return whether a function with this dotted name changes neither its arguments nor a framework's state."""
    package = name.partition(".")[0]
    return not runs_code(name) and (package in sys.stdlib_module_names or bool(_HARMLESS.fullmatch(package)))


def runs_code(name: str) -> bool:
    """Return whether a function runs or imports other code, as `exec` does."""
    return bool(_RUNS_CODE.match(name))


def may_write(name: str) -> bool:
    """Return whether a function may create files."""
    return bool(_WRITES.search(name))


def destination(name: str, call: Call) -> tuple[Value, OutputKind]:
    """Return the path at which a call may create files, or None for any path, and what it creates there."""
    for pattern, (index, keyword, kind) in _DESTINATIONS.items():
        if pattern.fullmatch(name):
            path = call.args[index] if index < len(call.args) else call.kwargs.get(keyword)
            return path, kind
    return None, OutputKind.FILES


def changes_argument(name: str) -> bool:
    """Return whether a function of a harmless library does change an argument, as `random.shuffle` does."""
    return bool(_CHANGES.search(name))
