"""Lets PyTorch code that is written for a GPU and for worker processes run on the CPU, in one process."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .patching import around, when_imported

_OPTIONS_OF_WORKERS = ("prefetch_factor", "persistent_workers", "multiprocessing_context", "timeout", "pin_memory")


def install() -> None:
    when_imported("torch", _prepare_torch)


def _on_cpu(value: Any) -> Any:
    is_gpu = value.startswith("cuda") if isinstance(value, str) else getattr(value, "type", None) == "cuda"
    return "cpu" if is_gpu or type(value) is int else value


def _prepare_torch(torch: Any) -> None:
    def move(original: Callable[..., Any], moved: Any, *args: Any, **options: Any) -> Any:
        if "device" in options:
            options["device"] = _on_cpu(options["device"])
        return original(moved, *map(_on_cpu, args[:1]), *args[1:], **options)

    for owner in (torch.Tensor, torch.nn.Module):
        around(owner, "to")(move)
        around(owner, "cuda")(lambda _, moved, *args, **options: moved)
    for name in ("set_device", "synchronize"):
        setattr(torch.cuda, name, lambda *args, **options: None)
    torch.manual_seed(0)

    @around(torch.utils.data.DataLoader, "__init__")
    def _load_in_this_process(original: Callable[..., Any], loader: Any, *args: Any, **options: Any) -> None:
        if options.get("num_workers"):
            options = {name: value for name, value in options.items() if name not in _OPTIONS_OF_WORKERS}
            options["num_workers"] = 0
        original(loader, *args, **options)
