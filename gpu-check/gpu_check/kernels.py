"""Measures the kernels of loads whose faults are known."""

from __future__ import annotations

from .loads import PAIRS
from .machine import Json, Machine, NoCuptiError, StepError
from .results import Results

LIMITS = {"stream": "memory", "fp32": "compute", "tensor": "compute"}


class NoCountersError(StepError):
    """This user or this CUPTI cannot read them, which is no fault of gpuwhy's."""


def measure(machine: Machine, load: str) -> Json:
    answer = machine.measure_load(load)
    warnings = "; ".join(answer["warnings"])
    if "may not read" in warnings or "need CUPTI" in warnings:
        raise NoCountersError(warnings)
    if warnings:
        raise StepError(warnings)
    return answer["kernels"][0]


def check_limit(machine: Machine, results: Results, load: str) -> None:
    kernel = measure(machine, load)
    right = [LIMITS[load]]
    if load == "tensor" and not machine.tensor_load_reaches_peak:
        right.append("latency")
    shares = f"compute {kernel['compute_percent']}%, memory {kernel['memory_percent']}%"
    results.check(f"kernels {load}", kernel["limit"] in right, f"{kernel['limit']}: {shares}")


def check_finding(machine: Machine, results: Results, load: str, finding: str) -> None:
    kernel = measure(machine, load)
    found = [one["id"] for one in kernel["findings"]]
    judged = all(one["what"] != finding for one in kernel["not_judged"])
    is_bad = load == PAIRS[finding][0]
    detail = f"{found}, and {finding} is {'right' if is_bad else 'wrong'}"
    results.check(f"kernels {load}", judged and (finding in found) == is_bad, detail)


def check_kernels(machine: Machine, results: Results) -> None:
    findings = {load: finding for finding, pair in PAIRS.items() for load in pair}
    for load in [*LIMITS, *findings]:
        machine.time_left()
        try:
            if load in LIMITS:
                check_limit(machine, results, load)
            else:
                check_finding(machine, results, load, findings[load])
        except (NoCuptiError, NoCountersError) as error:
            results.skip("kernels", str(error))
            return
        except StepError as error:
            results.check(f"kernels {load}", False, f"stopped: {error}")
