"""Is the GPU really working? Metrics for a training loop, and verdicts.

The collector has nvitop's interface and key names. See docs/library.md in gpuwhy's repository.
"""

from . import _native
from ._answers import Finding, Gpu, Kernel, NextStep, Phase, Process, Rank, Report
from ._collector import ResourceMetricCollector, Writer, add_scalar_dict, collect_in_background
from ._devices import CudaDevice, Device
from ._native import Error, NoGpuWarning
from ._questions import check, explain

__version__: str = _native.version()

__all__ = [
    "CudaDevice",
    "Device",
    "Error",
    "Finding",
    "Gpu",
    "Kernel",
    "NextStep",
    "NoGpuWarning",
    "Phase",
    "Process",
    "Rank",
    "Report",
    "ResourceMetricCollector",
    "Writer",
    "add_scalar_dict",
    "check",
    "collect_in_background",
    "explain",
]
