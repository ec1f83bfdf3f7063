"""Metrics under tags."""

from __future__ import annotations

import ctypes
import math
import os
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Callable, Protocol

from . import _native
from ._answers import Report
from ._devices import Device


class ResourceMetricCollector:
    """Samples the host, GPUs and GPU processes in the background, with statistics for each tag.

    `devices` is every GPU by default. GPU processes have metrics if they descend from one of
    `root_pids`, by default this process. Making a collector waits for its first sample.
    """

    def __init__(
        self,
        devices: Iterable[Device] | None = None,
        root_pids: Iterable[int] | None = None,
        interval: float = 1.0,
    ) -> None:
        if not isinstance(interval, (int, float)) or not 0 < interval < math.inf:
            raise ValueError(f"the interval must be a number of seconds above 0, not {interval!r}")
        self.interval = float(interval)
        self.root_pids = {os.getpid()} if root_pids is None else set(root_pids)
        chosen = None if devices is None else list(devices)
        if not all(isinstance(one, Device) for one in chosen or ()):
            raise TypeError("devices must be gpuwhy's Device or CudaDevice objects")
        self._devices = chosen
        ids = None if chosen is None else ",".join(one._id() for one in chosen)
        pids = (ctypes.c_int64 * len(self.root_pids))(*self.root_pids)
        self._handle: int = _native.collector_open(_native.encoded(ids), pids, len(pids), interval)
        if not self._handle:
            raise _native.last_error()
        # At exit a daemon thread may still be collecting, and the helper ends by itself.
        weakref.finalize(self, _native.collector_close, self._handle).atexit = False  # type: ignore[misc]
        if warning := _native.collector_warning(self._handle):
            _native.warn_of_no_gpu(_native.taken_text(warning), stacklevel=2)

    @property
    def devices(self) -> list[Device]:
        return Device.all() if self._devices is None else list(self._devices)

    all_devices = devices

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as in a spawned data-loader worker, samples anew and has no tags."""
        return type(self), (self._devices, self.root_pids, self.interval)

    def activate(self, tag: str) -> ResourceMetricCollector:
        """Starts a tag, inside the current one."""
        self._call(_native.activate, tag)
        return self

    def deactivate(self, tag: str | None = None) -> ResourceMetricCollector:
        """Ends a tag, by default the current one, and those inside it."""
        self._call(_native.deactivate, tag)
        return self

    def clear(self, tag: str | None = None) -> None:
        """Resets the statistics of a tag, by default the current one, and those inside it."""
        self._call(_native.clear, tag)

    @contextmanager
    def context(self, tag: str) -> Iterator[ResourceMetricCollector]:
        """A tag for the length of a `with` block."""
        self.activate(tag)
        try:
            yield self
        finally:
            # The block may have ended it already, which is no error.
            _native.deactivate(self._handle, _native.encoded(str(tag)))

    __call__ = context
    start = activate
    stop = deactivate
    reset = clear

    def collect(self) -> dict[str, float]:
        """The current tag's statistics so far, with NaN for unknown. It resets nothing."""
        return _native.collect(self._handle)

    def verdict(self, tag: str | None = None) -> Report:
        """The verdict on the time in a tag: by default the outermost, even if it has ended."""
        return Report(_native.taken_json(_native.verdict(self._handle, _native.encoded(tag))))

    def daemonize(
        self,
        on_collect: Callable[[dict[str, float]], bool],
        interval: float | None = None,
        *,
        on_start: Callable[[ResourceMetricCollector], None] | None = None,
        on_stop: Callable[[ResourceMetricCollector], None] | None = None,
        tag: str = "metrics-daemon",
        start: bool = True,
    ) -> threading.Thread:
        """Calls `on_collect` on a thread every `interval` seconds, until it returns false."""
        period = self.interval if interval is None else interval
        if not 0 < period < math.inf:
            raise ValueError(f"the interval must be a number of seconds above 0, not {period!r}")

        def follow() -> None:
            if on_start is not None:
                on_start(self)
            try:
                with self(tag):
                    began = time.monotonic()
                    while on_collect(self.collect()):
                        time.sleep(period - (time.monotonic() - began) % period)
            finally:
                if on_stop is not None:
                    on_stop(self)

        thread = threading.Thread(target=follow, name=tag, daemon=True)
        if start:
            thread.start()
        return thread

    def _call(self, function: Callable[[int, bytes | None], int], tag: str | None) -> None:
        if function(self._handle, _native.encoded(None if tag is None else str(tag))) != 0:
            raise _native.last_error()


def collect_in_background(
    on_collect: Callable[[dict[str, float]], bool],
    collector: ResourceMetricCollector | None = None,
    interval: float | None = None,
    **options: Any,
) -> threading.Thread:
    """`daemonize`, on a new collector of every GPU unless one is given."""
    return (collector or ResourceMetricCollector()).daemonize(on_collect, interval, **options)


class Writer(Protocol):
    """A SummaryWriter of PyTorch or tensorboardX."""

    @property
    def add_scalar(self) -> Callable[..., object]: ...


def add_scalar_dict(
    writer: Writer,
    main_tag: str,
    tag_scalar_dict: Mapping[str, float],
    global_step: int | None = None,
    walltime: float | None = None,
) -> None:
    """Writes each value as the scalar `main_tag/key`. Unknown ones are left out."""
    for key, value in tag_scalar_dict.items():
        if not math.isnan(value):
            writer.add_scalar(
                f"{main_tag}/{key}", value, global_step=global_step, walltime=walltime
            )
