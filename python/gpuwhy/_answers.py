"""The JSON of docs/json.md, as objects. Unknown is None."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar


class _Answer(Mapping[str, Any]):
    """Each key is an attribute, listed here or not. As a mapping it gives the plain JSON."""

    _parts: ClassVar[dict[str, type[_Answer]]] = {}

    def __init__(self, json: dict[str, Any]) -> None:
        self._json = json
        for key, value in json.items():
            part = self._parts.get(key)
            if part is not None and value is not None:
                value = [part(one) for one in value] if isinstance(value, list) else part(value)
            setattr(self, key, value)

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._json!r})"


class Finding(_Answer):
    id: str
    severity: str
    summary: str
    evidence: dict[str, float | str | None]
    advice: str
    saving_ns: int | None


class NextStep(_Answer):
    command: str
    purpose: str


class Phase(_Answer):
    verdict: str
    basis: str | None
    start_ns: int | None
    duration_ns: int | None
    first_sample: int
    samples: int


class Process(_Answer):
    pid: int
    type: str
    command: str | None
    user: str | None
    memory_mib: float | None
    gpu_util_percent: float | None
    cpu_percent: float | None


class Gpu(_Answer):
    """The verdict on one GPU or MIG instance."""

    index: int | None
    uuid: str | None
    pci_bus_id: str | None
    name: str | None
    host: str | None
    source: str
    file: str | None
    simulated: bool
    verdict: str
    basis: str | None
    summary: str
    advice: str | None
    next: NextStep | None
    findings: list[Finding]
    warnings: list[str]
    readings: dict[str, float | None]
    processes: list[Process] | None
    samples: int
    duration_ns: int | None
    phases: list[Phase]
    mig: list[Gpu]


Gpu._parts = {
    "next": NextStep,
    "findings": Finding,
    "processes": Process,
    "phases": Phase,
    "mig": Gpu,
}


class Rank(_Answer):
    """One process and GPU of a timeline."""

    _parts: ClassVar[dict[str, type[_Answer]]] = {"findings": Finding}

    rank: int
    device: int | None
    name: str | None
    file: str
    span_ns: int | None
    busy_ns: int | None
    compute_ns: int | None
    communication_ns: int | None
    idle_ns: int | None
    findings: list[Finding]
    warnings: list[str]


class Kernel(_Answer):
    """One launch with hardware counters."""

    _parts: ClassVar[dict[str, type[_Answer]]] = {"findings": Finding}

    id: int
    name: str
    limit: str
    summary: str
    duration_ns: int | None
    findings: list[Finding]


class Report(_Answer):
    """A whole answer. `print` gives its verdicts and findings."""

    _parts: ClassVar[dict[str, type[_Answer]]] = {
        "findings": Finding,
        "gpus": Gpu,
        "ranks": Rank,
        "kernels": Kernel,
    }

    schema: int
    warnings: list[str]
    findings: list[Finding]
    gpus: list[Gpu]
    ranks: list[Rank]
    kernels: list[Kernel]

    def __str__(self) -> str:
        parts = [
            (f"GPU {gpu.index}: {gpu.verdict}. {gpu.summary} {gpu.advice or ''}", gpu.findings)
            for gpu in self.gpus
        ]
        parts += [(f"Rank {rank.rank}, device {rank.device}", rank.findings) for rank in self.ranks]
        parts += [(f"{one.name}: {one.summary}", one.findings) for one in self.kernels]
        parts += [("All GPUs", self.findings)] if self.findings else []
        lines = []
        for heading, findings in parts:
            lines.append(heading.rstrip())
            lines += [f"  {one.severity} {one.id}: {one.summary} {one.advice}" for one in findings]
        return "\n".join(lines + [f"Note: {warning}" for warning in self.warnings])
