"""A GPU-bound training loop with and without the collector: collector_loop.py DEVICE

It prints the time of each, and what the collector saw.
"""

from __future__ import annotations

import json
import sys
import time
from typing import Callable

import torch

import gpuwhy

from .torch_loop import make_step

STEPS = 25
ROUNDS = 4


def seconds_of(step: Callable[[], None]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def watched(step: Callable[[], None], device: int) -> tuple[float, str]:
    collector = gpuwhy.ResourceMetricCollector([gpuwhy.CudaDevice(device)])

    def tagged_step() -> None:
        with collector(tag="batch"):
            step()
            collector.collect()

    with collector(tag="train"):
        seconds = seconds_of(tagged_step)
    return seconds, collector.verdict().gpus[0].verdict


def main(device: int) -> None:
    torch.cuda.set_device(device)
    step = make_step("gpu-bound")
    seconds_of(step)
    # In turns, since a card slows as it warms.
    plain, runs = zip(*((seconds_of(step), watched(step, device)) for _ in range(ROUNDS)))
    print(json.dumps({"plain": min(plain), "watched": min(runs)[0], "verdict": min(runs)[1]}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
