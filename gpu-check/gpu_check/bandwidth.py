"""The benchmarks of links, with copy rates against PyTorch's."""

from __future__ import annotations

import json
import sys

from .machine import Machine
from .peers import has_pytorch
from .results import Results

TOLERANCE = 0.03

# It prints the median bytes a second of each kind of copy, at the sizes given.
ASK_PYTORCH = """
import json, statistics, sys, torch
torch.cuda.set_device(int(sys.argv[1]))
def rate(kind, size):
    def make(on_gpu):
        return torch.ones(size, dtype=torch.uint8).to("cuda") if on_gpu else (
            torch.ones(size, dtype=torch.uint8).pin_memory())
    source, target = make(kind != "to-gpu"), make(kind != "to-host")
    times = []
    for _ in range(11):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        target.copy_(source, non_blocking=True)
        start.record()
        target.copy_(source, non_blocking=True)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1e3)
    return size / statistics.median(times)
print(json.dumps({kind: rate(kind, size) for kind, size in json.loads(sys.argv[2]).items()}))
"""


def check_links(machine: Machine, results: Results) -> None:
    machine.keep("topo.txt", machine.gpuwhy("topo"))
    machine.keep("topo-m.txt", machine.gpuwhy("smi", "topo", "-m"))
    options = ["-i", machine.cuda_uuid, "--json", "--duration", str(2 * machine.seconds)]
    machine.keep("scaling.json", machine.gpuwhy("bench", "scaling", *options))
    answer = machine.gpuwhy("bench", "bandwidth", *options)
    machine.keep("bandwidth.json", answer)

    # The largest copy of each kind comes last.
    ours = {
        one["copy"]: one
        for one in json.loads(answer)["bandwidths"][0]["figures"]
        if one["copy"] in ("to-gpu", "to-host", "on-device") and not one["pageable"]
    }
    for kind, one in ours.items():
        results.note(f"links, {kind}", f"{one['bytes_per_s'] / 1e9:.1f} GB/s, {one['grade']}")
    if not has_pytorch(machine):
        results.skip("links against PyTorch", "this Python has no PyTorch with CUDA")
        return
    sizes = json.dumps({kind: one["bytes"] for kind, one in ours.items()})
    command = [sys.executable, "-c", ASK_PYTORCH, str(machine.device["cuda_index"]), sizes]
    for kind, theirs in json.loads(machine.run(command)).items():
        rate = ours[kind]["bytes_per_s"] / ours[kind]["directions"]
        detail = f"{rate / 1e9:.1f} against {theirs / 1e9:.1f} GB/s"
        results.check(f"links, {kind} against PyTorch", rate >= (1 - TOLERANCE) * theirs, detail)
