"""The commands, with their options, help texts and exit status."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Annotated

import typer

from detcheck import api
from detcheck.app.options import SMOKE_TIMEOUT, Options
from detcheck.cli.check import CheckCommand, ReportFormat, wants_color
from detcheck.cli.parameters import (
    Datasets,
    FrameworkPath,
    ImageDepth,
    NoCache,
    NoSettings,
    Overrides,
    PathMap,
    Python,
    Root,
    SettingsFile,
    Verbose,
    choose_settings,
    opt_in,
    parse_datasets,
    parse_path_map,
)
from detcheck.cli.patterns import expand_patterns
from detcheck.cli.process import NOTHING_CHECKED
from detcheck.cli.progress import progress_bar
from detcheck.core.errors import UsageError
from detcheck.core.repairs import OptIn
from detcheck.core.skipped import REPORT_BUG, InternalError, Skipped
from detcheck.datasets.store import Images
from detcheck.output.report import CheckError
from detcheck.output.terminal import safe
from detcheck.version import __version__

COMMAND_NAMES = ("check", "resolve", "stats", "repair", "new", "explain", "snapshot", "init")
FOUND_ERRORS = 1
NO_KNOWN_CAUSE = 1

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class RunMode(str, Enum):
    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"


class ConfigFormat(str, Enum):
    YAML = "yaml"
    JSON = "json"


class StatsFormat(str, Enum):
    TEXT = "text"
    JSON = "json"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"detcheck {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find what will crash or silently go wrong in a detection training run, before it starts.

    It supports PaddleDetection, Detectron2, MMDetection, Ultralytics YOLO and the TensorFlow Object Detection API.

    `detcheck CONFIG` is short for `detcheck check CONFIG`. In a project with settings, `detcheck` checks all configs.
    """


@app.command()
def check(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Configs, data YAML files, scripts, notebooks, record files or folders. The default is the project.",
        ),
    ] = None,
    overrides: Overrides = None,
    mode: Annotated[
        RunMode | None, typer.Option(help="The kind of run to check. The default is training with evaluation.")
    ] = None,
    root: Root = None,
    path_map: PathMap = None,
    framework_path: FrameworkPath = None,
    python: Python = None,
    datasets: Datasets = None,
    no_data: Annotated[
        bool, typer.Option("--no-data", help="Do not open datasets or weights. Use detcheck.lock, if there is one.")
    ] = False,
    images: ImageDepth = Images.AUTO,
    report_format: Annotated[
        ReportFormat, typer.Option("--format", help="The format of the report.")
    ] = ReportFormat.TEXT,
    show_all: Annotated[
        bool, typer.Option("--all", help="Show every finding. Do not merge findings or shorten a long report.")
    ] = False,
    strict: Annotated[
        bool | None,
        typer.Option("--strict/--no-strict", help="Whether warnings also give exit status 1. Overrides the settings."),
    ] = None,
    exit_zero: Annotated[
        bool, typer.Option("--exit-zero", help="Exit with status 0 even if there are errors.")
    ] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Do not report this rule. Can be repeated.")
    ] = None,
    no_cache: NoCache = False,
    settings: SettingsFile = None,
    no_settings: NoSettings = False,
    changed: Annotated[
        bool,
        typer.Option(
            "--changed", help="Treat the paths as changed files: check the configs that use them, and skip other files."
        ),
    ] = False,
    absolute_paths: Annotated[
        bool, typer.Option("--absolute-paths", help="Print absolute paths, which some editors need for links.")
    ] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Fix the problems that have exactly one correct fix.")] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help="Print the edits of --fix as a patch. Do not change any file.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Check again whenever a config or its data changes.")] = False,
    smoke: Annotated[
        bool, typer.Option("--smoke", help="Also start a short real run on the CPU. This runs your code.")
    ] = False,
    smoke_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop a smoke test after this time.")
    ] = SMOKE_TIMEOUT,
    verbose: Verbose = False,
) -> None:
    """Check configs against their datasets and weights.

    It supports PaddleDetection, Detectron2, MMDetection, Ultralytics YOLO and the TensorFlow Object Detection API.

    To check a training command without running it, put it after `--`: detcheck -- python tools/train.py -c x.yml --eval
    """
    with _exit_on_failure(verbose=verbose):
        if [fix, diff, watch].count(True) > 1:
            raise UsageError("give only one of --fix, --diff and --watch")
        if smoke and (fix or diff or watch):
            raise UsageError("--smoke cannot be combined with --fix, --diff or --watch")
        options = Options(
            command=context.obj or (),
            overrides=overrides or (),
            mode=mode.value if mode else None,
            root=root,
            path_map=parse_path_map(path_map),
            framework_path=framework_path,
            python=python,
            datasets=parse_datasets(datasets),
            data=not no_data,
            images=images.value,
            ignore=[name for names in ignore or () for name in names.split(",")],
            cache=not no_cache,
            settings=choose_settings(settings, disabled=no_settings),
            changed=changed,
            strict=strict,
            smoke=smoke,
            smoke_timeout=smoke_timeout,
        )
        command = CheckCommand(
            paths=expand_patterns(paths or ()),
            options=options,
            report_format=report_format,
            absolute_paths=absolute_paths,
            show_all=show_all,
            verbose=verbose,
        )
        if watch:
            command.watch()
        elif fix:
            report = command.fix()
        elif diff:
            report = command.diff()
        else:
            report = command.once()
    if report.broke_down and not report.errors:
        raise typer.Exit(NOTHING_CHECKED)
    raise typer.Exit(0 if exit_zero or report.passes() else FOUND_ERRORS)


@app.command()
def resolve(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Configs or fragments, or folders of them.")],
    overrides: Overrides = None,
    path_map: PathMap = None,
    framework_path: FrameworkPath = None,
    python: Python = None,
    config_format: Annotated[
        ConfigFormat, typer.Option("--format", help="The output format. JSON has one line for each file.")
    ] = ConfigFormat.YAML,
    why: Annotated[str | None, typer.Option(metavar="KEY", help="Show every place that sets this dotted key.")] = None,
    settings: SettingsFile = None,
    no_settings: NoSettings = False,
    verbose: Verbose = False,
) -> None:
    """Print a config with its bases and overrides merged."""
    paths = expand_patterns(paths)
    several = len(paths) > 1 or os.path.isdir(paths[0])
    status = 0
    with _exit_on_failure(verbose=verbose):
        options = Options(
            overrides=overrides or (),
            path_map=parse_path_map(path_map),
            framework_path=framework_path,
            python=python,
            settings=choose_settings(settings, disabled=no_settings),
        )
        for found in api.resolve_all(paths, options, _print_skipped):
            if isinstance(found, CheckError):
                print(found.report.to_text(), file=sys.stderr)
                status = FOUND_ERRORS
            elif why and several and not found.sets(why):
                continue
            elif config_format is ConfigFormat.JSON:
                print(found.to_json(why))
            else:
                if several:
                    print(f"--- # {safe(found.config)}")
                print(found.why_text(why) if why else found.to_yaml())
    raise typer.Exit(status)


@app.command()
def stats(
    path: Annotated[
        str,
        typer.Argument(help="A config, a dataset folder, a COCO file, a record file, a VOC list, or a VOC XML file."),
    ],
    overrides: Overrides = None,
    root: Root = None,
    path_map: PathMap = None,
    framework_path: FrameworkPath = None,
    python: Python = None,
    datasets: Datasets = None,
    images: ImageDepth = Images.AUTO,
    stats_format: Annotated[StatsFormat, typer.Option("--format", help="The output format.")] = StatsFormat.TEXT,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write an HTML page with the findings and example images.")
    ] = None,
    no_cache: NoCache = False,
    settings: SettingsFile = None,
    no_settings: NoSettings = False,
    verbose: Verbose = False,
) -> None:
    """Print the statistics of datasets.

    They include the class counts, the coverage of each field, and the defects. PATH is a config or a dataset.
    """
    with _exit_on_failure(verbose=verbose), progress_bar() as progress:
        found = api.stats(
            path,
            overrides=overrides or (),
            root=root,
            path_map=parse_path_map(path_map),
            framework_path=framework_path,
            python=python,
            datasets=parse_datasets(datasets),
            images=images.value,
            cache=not no_cache,
            progress=progress,
            settings=choose_settings(settings, disabled=no_settings),
            html=html,
        )
    print(found.to_json() if stats_format is StatsFormat.JSON else found.to_text())


@app.command()
def repair(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="COCO files. Give all splits of one dataset.")],
    output: Annotated[str, typer.Option(metavar="PATH", help="The new file, or with several files a folder.")],
    drop_unusable: Annotated[
        bool, opt_in(OptIn.DROP_UNUSABLE, "Drop annotations without a valid image, category or box.")
    ] = False,
    drop_duplicates: Annotated[
        bool, opt_in(OptIn.DROP_DUPLICATES, "Drop a box that its image already has, with the same class.")
    ] = False,
    drop_supercategory: Annotated[
        bool, opt_in(OptIn.DROP_SUPERCATEGORY, "Drop an unused category that only groups others, as in Roboflow.")
    ] = False,
    drop_background: Annotated[
        bool, opt_in(OptIn.DROP_BACKGROUND, "Drop an unused category that is named background.")
    ] = False,
    merge_names: Annotated[bool, opt_in(OptIn.MERGE_NAMES, "Merge the categories that have the same name.")] = False,
    corners: Annotated[bool, opt_in(OptIn.CORNERS, "Convert boxes that are found to be [x1, y1, x2, y2].")] = False,
    centers: Annotated[bool, opt_in(OptIn.CENTERS, "Convert boxes that are found to start with a center.")] = False,
    normalized: Annotated[bool, opt_in(OptIn.NORMALIZED, "Scale boxes from 0..1 to pixels.")] = False,
    strip_folders: Annotated[bool, opt_in(OptIn.STRIP_FOLDERS, "Keep only the last part of each file_name.")] = False,
    image_folders: Annotated[
        list[str] | None,
        typer.Option(
            OptIn.SIZES.value,
            metavar="DIR",
            help="Correct width and height from the images in DIR. Give it once, or once for each file.",
        ),
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Write corrected copies of COCO files.

    It corrects ids, numbers in quotes, missing fields and the nesting of polygons, and gives several files one list of
    categories. Data is dropped or converted only with an option. The exit status is 1 if problems are left.
    """
    from detcheck.fix.repair.run import repair as repair_files

    asked = {
        OptIn.DROP_UNUSABLE: drop_unusable,
        OptIn.DROP_DUPLICATES: drop_duplicates,
        OptIn.DROP_SUPERCATEGORY: drop_supercategory,
        OptIn.DROP_BACKGROUND: drop_background,
        OptIn.MERGE_NAMES: merge_names,
        OptIn.CORNERS: corners,
        OptIn.CENTERS: centers,
        OptIn.NORMALIZED: normalized,
        OptIn.STRIP_FOLDERS: strip_folders,
    }
    options = [option for option, is_given in asked.items() if is_given]
    with _exit_on_failure(verbose=verbose), progress_bar() as progress:
        report = repair_files(expand_patterns(files), output, options, image_folders or (), progress)
    print(report.to_text())
    raise typer.Exit(FOUND_ERRORS if report.open_problems else 0)


@app.command()
def new(
    base: Annotated[str, typer.Argument(help="The config to start from, a Detectron2 zoo name, or mmdet::NAME.")],
    dataset_folder: Annotated[str, typer.Argument(help="The folder with the images and the COCO or VOC annotations.")],
    output: Annotated[str, typer.Option(metavar="CONFIG", help="The config to write. It must not exist.")],
    train: Annotated[
        str | None, typer.Option(metavar="PATH", help="The training annotations, if their name does not show it.")
    ] = None,
    val: Annotated[str | None, typer.Option(metavar="PATH", help="The validation annotations.")] = None,
    train_images: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder of the training images, if it is not found.")
    ] = None,
    val_images: Annotated[str | None, typer.Option(metavar="DIR", help="The folder of the validation images.")] = None,
    root: Root = None,
    framework_path: FrameworkPath = None,
    python: Python = None,
    images: ImageDepth = Images.AUTO,
    no_cache: NoCache = False,
    settings: SettingsFile = None,
    no_settings: NoSettings = False,
    verbose: Verbose = False,
) -> None:
    """Write a config that trains a base config on your dataset.

    It finds the splits, their images and the classes, prints the training command, and checks what it has written.
    The base is a config of PaddleDetection, Detectron2 or MMDetection.
    """
    from detcheck.app.new import NewConfig
    from detcheck.datasets.layouts.choice import Named

    with _exit_on_failure(verbose=verbose):
        with progress_bar() as progress:
            options = Options(
                root=root,
                framework_path=framework_path,
                python=python,
                images=images.value,
                cache=not no_cache,
                progress=progress,
                settings=choose_settings(settings, disabled=no_settings),
            )
            config = NewConfig(
                base, dataset_folder, output, options, train=Named(train, train_images), val=Named(val, val_images)
            )
        print(*map(safe, config.summary()), "", sep="\n")
        with progress_bar() as progress:
            report = config.check(progress)
        print(report.to_text(colour=wants_color()))
    if report.broke_down and not report.errors:
        raise typer.Exit(NOTHING_CHECKED)
    raise typer.Exit(0 if report.passes() else FOUND_ERRORS)


@app.command()
def explain(
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[RULE | LOG | -]",
            help="A rule name, a log file, a notebook, an error message, or - for standard input.",
        ),
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Explain a rule, or the crash in a log.

    For a log, it shows the error that ended the run, its likely cause, and what to do. Without an argument, it lists
    all rules.
    """
    from detcheck.app.explain import logs, pages
    from detcheck.app.explain.diagnosis import diagnose

    with _exit_on_failure(verbose=verbose):
        if subject is None:
            print(pages.index())
        elif re.fullmatch(r"[a-z][a-z_-]*", subject) and not os.path.isfile(subject):
            print(pages.page(subject))
        else:
            diagnosis = diagnose(logs.read_log(subject))
            print(pages.diagnosis_text(diagnosis))
            raise typer.Exit(0 if diagnosis.has_cause else NO_KNOWN_CAUSE)


@app.command()
def snapshot(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Record only these configs or folders. The default is the whole project."),
    ] = None,
    overrides: Overrides = None,
    root: Root = None,
    path_map: PathMap = None,
    framework_path: FrameworkPath = None,
    python: Python = None,
    datasets: Datasets = None,
    no_cache: NoCache = False,
    settings: SettingsFile = None,
    verbose: Verbose = False,
) -> None:
    """Write detcheck.lock, for checks without the data.

    It summarizes the datasets and weights that the configs use. Commit it, and `--no-data` compares the configs with
    it. An entry whose files are not on this machine is kept. A training command may follow `--`.
    """
    from detcheck.app.snapshot import write_snapshot

    with _exit_on_failure(verbose=verbose), progress_bar() as progress:
        options = Options(
            command=context.obj or (),
            overrides=overrides or (),
            root=root,
            path_map=parse_path_map(path_map),
            framework_path=framework_path,
            python=python,
            datasets=parse_datasets(datasets),
            cache=not no_cache,
            progress=progress,
            settings=settings or True,
        )
        lines = write_snapshot(expand_patterns(paths or ()), options)
    print(*map(safe, lines), sep="\n")


@app.command()
def init(verbose: Verbose = False) -> None:
    """Set up detcheck for the project in this folder.

    It adds settings, VS Code tasks and schemas, a pre-commit hook, a test and, if the data is here, a snapshot of it.
    Existing content is kept, and it is safe to run this again.
    """
    from detcheck.cli.init import init_project

    with _exit_on_failure(verbose=verbose):
        lines, succeeded = init_project()
    print(*map(safe, lines), sep="\n")
    raise typer.Exit(0 if succeeded else FOUND_ERRORS)


@contextmanager
def _exit_on_failure(*, verbose: bool) -> Iterator[None]:
    """Turn an exception into a message and an exit status."""
    try:
        yield
    except UsageError as error:
        print(f"detcheck: {safe(str(error))}", file=sys.stderr)
        raise typer.Exit(NOTHING_CHECKED) from None
    except CheckError as error:
        print(error.report.to_text(), file=sys.stderr)
        raise typer.Exit(FOUND_ERRORS) from None
    except (OSError, typer.Exit):  # the caller reports a full disk or a closed pipe
        raise
    except Exception as error:
        bug = InternalError.of(error)
        if verbose:
            print(*map(safe, bug.traceback.splitlines()), sep="\n", file=sys.stderr)
        print(f"detcheck: {safe(str(bug))}; {REPORT_BUG}", file=sys.stderr)
        raise typer.Exit(NOTHING_CHECKED) from None


def _print_skipped(item: Skipped) -> None:
    print(safe(f"detcheck: {item.config} cannot be resolved: {item.reason_with_step}"), file=sys.stderr)
