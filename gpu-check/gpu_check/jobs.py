"""`gpuwhy run` on a known load, and the collector in a training loop."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from .machine import Machine
from .peers import has_pytorch
from .results import Results

MOST_OVERHEAD = 0.005


def check_run(machine: Machine, results: Results) -> None:
    answer = machine.run_load("one-sm")
    job = answer["job"]
    verdicts = {gpu["verdict"] for gpu in answer["gpus"] if gpu["uuid"] == machine.device["uuid"]}
    results.check("run, verdict", verdicts == {"underfilled"}, ", ".join(verdicts))
    results.note("run, process", "matched" if job["gpus_are_matched"] else "not matched")


def check_collector(machine: Machine, results: Results) -> None:
    if sys.version_info < (3, 9) or not has_pytorch(machine):
        results.skip("collector", "it needs Python 3.9 and PyTorch with CUDA")
        return
    folder = Path(__file__).resolve().parent.parent
    command = [
        sys.executable,
        "-B",
        "-m",
        "gpu_check.collector_loop",
        str(machine.device["cuda_index"]),
    ]
    times = json.loads(machine.run(["env", "-C", str(folder), *command]))
    overhead = times["watched"] / times["plain"] - 1
    results.check("collector, overhead", overhead < MOST_OVERHEAD, f"{overhead:.2%}")
    results.check(
        "collector, verdict", times["verdict"] in ("busy", "compute-bound"), times["verdict"]
    )
