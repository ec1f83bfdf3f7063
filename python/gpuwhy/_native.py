"""The functions of gpuwhy.h. ctypes lets go of the GIL for each call."""

from __future__ import annotations

import ctypes
import json
import os
import warnings
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

# Laid out as `./dev install` leaves it: bin, lib and include.
PREFIX = os.path.join(os.path.dirname(os.path.abspath(__file__)), "native")


class Error(RuntimeError):
    """gpuwhy could not answer, or was asked something wrong. The message has the cause."""


class NoGpuWarning(RuntimeWarning):
    """No GPU can be read, so there are only the host's metrics."""


class _Metrics(ctypes.Structure):
    _fields_ = (("count", c_size_t), ("keys", POINTER(c_char_p)), ("values", POINTER(c_double)))


_library = ctypes.CDLL(os.path.join(PREFIX, "lib", "libgpuwhy.so.1"))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((f"gpuwhy_{name}", _library))


_version = _function("version", c_char_p)
_last_error = _function("last_error", c_char_p)
_free = _function("free", None, c_void_p)
_collect = _function("collect", POINTER(_Metrics), c_void_p)
collector_open = _function(
    "collector_open", c_void_p, c_char_p, POINTER(c_int64), c_size_t, c_double
)
collector_close = _function("collector_close", None, c_void_p)
collector_warning = _function("collector_warning", c_void_p, c_void_p)
activate = _function("activate", c_int, c_void_p, c_char_p)
deactivate = _function("deactivate", c_int, c_void_p, c_char_p)
clear = _function("clear", c_int, c_void_p, c_char_p)
verdict = _function("verdict", c_void_p, c_void_p, c_char_p)
check = _function("check", c_void_p, c_char_p, c_double)
explain = _function("explain", c_void_p, c_char_p)
devices = _function("devices", c_void_p)

_has_warned = False


def version() -> str:
    return str(_version().decode())


def last_error() -> Error:
    return Error(_last_error().decode(errors="replace"))


def encoded(text: str | None) -> bytes | None:
    if text is not None and "\0" in text:
        raise ValueError(f"{text!r} holds a NUL")
    return None if text is None else text.encode()


def taken_text(address: int) -> str:
    try:
        return ctypes.string_at(address).decode(errors="replace")
    finally:
        _free(address)


def taken_json(address: int | None) -> Any:
    if not address:
        raise last_error()
    return json.loads(taken_text(address))


def collect(handle: int) -> dict[str, float]:
    pointer = _collect(handle)
    if not pointer:
        raise last_error()
    try:
        metrics = pointer.contents
        keys = map(bytes.decode, metrics.keys[: metrics.count])
        return dict(zip(keys, metrics.values[: metrics.count]))
    finally:
        _free(pointer)


def warn_of_no_gpu(cause: str, stacklevel: int) -> None:
    """Once in a process, and not again in its forks."""
    global _has_warned
    if not _has_warned:
        _has_warned = True
        warnings.warn(f"gpuwhy reads no GPU: {cause}", NoGpuWarning, stacklevel=stacklevel + 1)
