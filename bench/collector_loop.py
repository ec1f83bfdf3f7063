"""collector_loop.py nvitop|gpuwhy tags|background

With `tags` it prints the median microseconds to enter a tag, collect and leave. With `background`
it samples once a second until it is killed.
"""

import importlib
import os
import statistics
import sys
import time

package = importlib.import_module(sys.argv[1])
# nvitop forgets a root process unless something else holds its object.
root = package.HostProcess(os.getppid()) if sys.argv[1] == "nvitop" else None
# The fake driver's processes are the children of the benchmark.
collector = package.ResourceMetricCollector(package.CudaDevice.all(), root_pids={os.getppid()})
with collector(tag="train"):
    if sys.argv[2] == "background":
        print("ready", flush=True)
        time.sleep(3600)
    times = []
    for _ in range(200):
        start = time.perf_counter()
        with collector(tag="batch"):
            metrics = collector.collect()
        times.append(time.perf_counter() - start)
        time.sleep(0.01)
    print(f"{statistics.median(times) * 1e6} us, {len(metrics)} keys")
