"""The label images of a dataset, as a script names them."""

from __future__ import annotations

from msgspec import Struct

from detcheck.core.place import Place
from detcheck.datasets.path_hints.search_area import entries
from detcheck.frameworks.detectron2.data.catalog import Loader, Registration, panoptic_source, semantic_source
from detcheck.frameworks.detectron2.script.context import may_arrive
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import Undecided, Value, require_known
from detcheck.utils.records import replace

_KINDS = {  # by the name of the parameter
    "image_root": "image folder",
    "gt_root": "label folder",
    "sem_seg_root": "label folder",
    "panoptic_json": "panoptic file",
    "panoptic_root": "panoptic folder",
}


class LabelFiles(Struct, frozen=True, eq=False):
    paths: dict[str, Value]  # by their kind, such as "label folder"
    places: dict[str, Place]
    suffixes: tuple[Value, Value] = ("png", "jpg")  # of the label images, and of the images


def label_files(interpreter: Interpreter, **paths: Value) -> LabelFiles:
    """Return the files that these arguments of the current call name."""
    places = {_KINDS[parameter]: interpreter.argument_place(parameter) for parameter in paths}
    return LabelFiles({_KINDS[parameter]: path for parameter, path in paths.items()}, places)


def with_label_files(interpreter: Interpreter, registration: Registration, files: LabelFiles) -> Registration:
    """Add the sources of the label images. Raises `Undecided` if a path that the loader reads is unknown."""
    system = interpreter.system

    def path(kind: str) -> str:
        return system.from_root(files.paths[kind])

    images = path("image folder")
    try:
        panoptic = panoptic_source(path("panoptic file"), path("panoptic folder"), images)
    except (KeyError, Undecided):
        if registration.loader is Loader.PANOPTIC:
            raise
        panoptic = None  # only an evaluator would read it
    if panoptic and registration.loader is Loader.PANOPTIC:
        source = panoptic
    else:
        suffix, image_suffix = map(str, require_known(files.suffixes))
        objects = registration.source.annotations if registration.source else ""
        source = semantic_source(path("label folder"), images, suffix, image_suffix, objects=objects)
    assert source.label_maps is not None
    folder = source.label_maps.folder
    if line := system.writer_of(source.annotations):
        return replace(registration, why_unread=f"the script writes {source.annotations}, at {line}")
    why_later = system.why_may_exist(folder)
    if why_later and not entries(system.launch.locate(folder)):
        return replace(registration, why_unread=f"{folder} has no label images, but {why_later}")
    return replace(
        registration,
        label_maps=source,
        panoptic=panoptic,
        places={**files.places, **registration.places},
        may_arrive=registration.may_arrive or may_arrive(interpreter, source.annotations),
        images_may_arrive=may_arrive(interpreter, images) or may_arrive(interpreter, folder),
        may_get_images=bool(system.why_may_exist(images) or why_later),
    )
