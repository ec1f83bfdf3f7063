"""The commands `gpuwhy` and `gpuwhy explain`, as functions."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, Callable, Union

from . import _native
from ._answers import Report
from ._devices import Device, listed_devices

_Name = Union[Device, int, str]


def check(devices: Iterable[_Name] | _Name | None = None, duration: float = 1.0) -> Report:
    """Watches the GPUs for `duration` seconds, and gives a verdict on each.

    With no GPU it warns once, and the report has none.
    """
    if not duration >= 0.2:
        raise ValueError(f"the duration must be 0.2 seconds or more, not {duration!r}")
    if isinstance(devices, (Device, int, str)):
        devices = [devices]
    try:
        ids = None if devices is None else ",".join(_gpu_id(one) for one in devices)
        if ids != "":
            return _ask(_native.check, _native.encoded(ids), duration)
        causes = ["No device was named."]
    except _native.Error as error:
        if listed_devices(stacklevel=2):
            raise
        causes = [str(error)]
    nothing: dict[str, list[object]] = {
        key: [] for key in ("findings", "gpus", "ranks", "kernels", "traces")
    }
    return Report({"schema": 1, "warnings": causes, **nothing})


def explain(path: str | os.PathLike[str]) -> Report:
    """The answer on a log, recording, trace, counter export or folder of ranks."""
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"{path!r} holds a NUL")
    return _ask(_native.explain, name)


def _gpu_id(device: Device | int | str) -> str:
    index = device.index if isinstance(device, Device) else device
    return str(index[0] if isinstance(index, tuple) else index)


def _ask(function: Callable[..., int | None], *arguments: Any) -> Report:
    """On another thread, since Python hears Ctrl-C only between native calls."""
    answer: Future[Report] = Future()

    def wait() -> None:
        try:
            answer.set_result(Report(_native.taken_json(function(*arguments))))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=wait, daemon=True).start()
    return answer.result()
