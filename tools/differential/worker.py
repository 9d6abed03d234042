"""Runs in the Python of a framework. It imports the framework once, and forks for each job on standard input.

usage: worker.py ORACLE_FOLDER FRAMEWORK
"""

from __future__ import annotations

import importlib
import json
import os
import pickle
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HANG_SECONDS = 600
READER_HANG_SECONDS = 20  # a Paddle reader that fails during evaluation never returns
POLL_SECONDS = 0.05


def import_own_code(job: dict[str, Any]) -> None:
    """Register the classes that the setup's script would. Paddle's oracle takes the place of that script."""
    if job["has_own_script"]:
        sys.path.insert(0, job["folder"])
        importlib.import_module("own")


def run(oracle: Any, framework: str, job: dict[str, Any]) -> None:
    """Print the oracle's verdict."""
    if framework == "paddle":

        def import_and_run(*arguments: Any) -> None:
            import_own_code(job)
            oracle.run(*arguments)

        print(json.dumps(oracle.isolated(import_and_run, job["entry"], [], READER_HANG_SECONDS)))
    elif framework == "detectron2":
        datasets = [f"--dataset={name}={file},{images}" for name, (file, images) in job["datasets"].items()]
        oracle.main(["run", job["entry"], *datasets])
    elif framework == "ultralytics":
        print(json.dumps(oracle.run(Path(job["folder"]), oracle.project, [job["entry"]]), default=repr))
    else:
        oracle.main(["run", job["entry"]])


def save_weights(oracle: Any, framework: str, job: dict[str, Any]) -> None:
    """Save the untrained weights of the setup's model."""
    target = Path(job["weights"])
    target.parent.mkdir()
    if framework == "tfod":
        config = oracle.config_util.get_configs_from_pipeline_file(job["entry"])["model"]
        model = oracle.model_builder.build(config, is_training=False)
        model.predict(*model.preprocess(oracle.tf.zeros([1, 128, 128, 3])))
        saved = oracle.tf.train.Checkpoint(model=model).save(str(target))
        for suffix in (".index", ".data-00000-of-00001"):
            os.rename(saved + suffix, f"{target}{suffix}")
        (target.parent / "checkpoint").unlink()
    elif framework == "ultralytics":
        package = importlib.import_module(framework)
        model = package.YOLO("model.yaml")
        names = package.utils.YAML.load("data.yaml")["names"]
        model.model.names = dict(enumerate(names.values() if isinstance(names, dict) else names))
        model.save(target.with_suffix(".pt"))
    elif framework == "mmdet":
        config = oracle.Config.fromfile(job["entry"])
        config.model["_scope_"] = "mmdet"
        model = importlib.import_module("mmdet.registry").MODELS.build(config.model)
        oracle.torch.save({"state_dict": model.state_dict()}, target.with_suffix(".pth"))
    elif framework == "paddle":
        import_own_code(job)
        model = oracle.workspace.create(oracle.workspace.load_config(job["entry"]).architecture)
        tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        target.with_suffix(".pdparams").write_bytes(pickle.dumps(tensors, 3))
    else:

        def save_instead(checkpointer: Any, *args: Any, **kwargs: Any) -> None:
            tensors = {name: tensor.numpy() for name, tensor in checkpointer.model.state_dict().items()}
            target.with_suffix(".pkl").write_bytes(pickle.dumps({"model": tensors, "__author__": ""}, 3))
            raise SystemExit

        oracle.DetectionCheckpointer.load = save_instead
        run(oracle, framework, job)


def run_in_child(oracle: Any, framework: str, job: dict[str, Any]) -> dict[str, Any]:
    answer = Path(job["folder"], "answer.json")
    child = os.fork()
    if child == 0:
        try:
            os.chdir(job["folder"])
            os.dup2(os.open(answer, os.O_WRONLY | os.O_CREAT), 1)
            os.dup2(os.open(job["log"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            if job["weights"]:
                save_weights(oracle, framework, job)
            else:
                run(oracle, framework, job)
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            sys.__stdout__.flush()
            os._exit(0)
    for _ in range(int(HANG_SECONDS / POLL_SECONDS)):  # not a deadline, so that a suspended machine is no hang
        if os.waitpid(child, os.WNOHANG)[0]:
            verdicts = [line for line in answer.read_text().splitlines() if line.startswith('{"outcome"')]
            return json.loads(verdicts[-1]) if verdicts else {"outcome": "crash", "error": "the process died"}
        time.sleep(POLL_SECONDS)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return {"outcome": "hang"}


def main(folder: str, framework: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.path[0] = folder
    oracle = importlib.import_module(f"{framework}_oracle")
    with tempfile.TemporaryDirectory() as home:
        if framework == "ultralytics":  # its oracle imports it only on request
            oracle.project = oracle.isolate(Path(home).resolve())
            oracle.intercept()
        elif framework == "mmdet":
            importlib.import_module("mmdet.utils").register_all_modules(init_default_scope=False)
            oracle.configs.FormatCode = lambda text, **_: (text, False)  # formatting it takes longer than the run
        for line in sys.stdin:
            print(json.dumps(run_in_child(oracle, framework, json.loads(line))), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
