"""The same script under real nvitop and under gpuwhy."""

import math
import re

import pytest

SCRIPT = """
    own_the_gpus()
    from {} import CudaDevice, Device, ResourceMetricCollector
    # nvitop forgets a root process unless something else holds its object.
    root = sys.modules["nvitop"].HostProcess() if "nvitop" in sys.modules else None
    collector = ResourceMetricCollector(devices={}, root_pids={{os.getpid()}}, interval=0.25)
    with collector(tag="train"):
        with collector(tag="batch"):
            time.sleep(1.5)
            metrics = collector.collect()
        metrics.update(collector.collect())
    say({{key.replace(str(os.getpid()), "N"): value for key, value in metrics.items()}})
"""


@pytest.mark.parametrize("devices", ["CudaDevice.all()", "Device.all()", "None", "[CudaDevice(1)]"])
def test_keys_are_a_superset_and_steady_values_are_equal(machine, devices):
    machine.variables["CUDA_VISIBLE_DEVICES"] = "2,0"
    [theirs], [ours] = (
        machine.python(SCRIPT.format(name, devices)) for name in ("nvitop", "gpuwhy")
    )
    assert set(theirs) - set(ours) == set()
    steady = [key for key in theirs if "gpu:" in key]
    assert any("pid:N" in key for key in steady)
    for key in steady:
        assert ours[key] == pytest.approx(theirs[key], nan_ok=True), key
    for key in ("train/host/memory_used (GiB)/mean", "train/host/swap_percent (%)/mean"):
        assert ours[key] == pytest.approx(theirs[key], abs=2), key
    added = {
        re.sub(r"/(mean|min|max|last)$", "", key).rpartition("/")[2]
        for key in set(ours) - set(theirs)
    }
    assert added == {"sm_activity (%)", "tensor_activity (%)", "dram_activity (%)", "energy (J)"}
    assert not any(math.isnan(ours[key]) for key in set(ours) - set(theirs))
