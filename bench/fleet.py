"""fleet.py serve PORT | fleet.py day GPUWHY SERVERS FOLDER

With `serve` it prints the 99th percentile of 100,000 scrapes, in milliseconds. With `day` it prints
the seconds that `gpuwhy fleet` takes over a day of 1,024 simulated GPUs, which it keeps in FOLDER.
"""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

VERDICTS = """idle held starved underfilled transfer-bound memory-bound compute-bound busy active
    video graphics lost unresponsive unknown"""
GPUS = 1024
START = 1_767_571_200
BLOCK_SECONDS = 7200
SCRAPE_SECONDS = 60


def scrape_ms(port: int) -> float:
    times = []
    for _ in range(100_000):
        start = time.perf_counter()
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            while client.recv(1 << 20):
                pass
        times.append(time.perf_counter() - start)
    return 1e3 * sorted(times)[len(times) * 99 // 100]


def block_text(block: int) -> str:
    """Each GPU keeps one verdict, and each node has a new job in every block."""
    times = range(block * BLOCK_SECONDS, (block + 1) * BLOCK_SECONDS, SCRAPE_SECONDS)
    rising, zero, one = (
        [f" {value} {START + at}\n" for at, value in zip(times, values)]
        for values in (times, [0] * len(times), [1] * len(times))
    )
    series = []
    for gpu in range(GPUS):
        own = f'uuid="GPU-{gpu}",gpu="{gpu % 8}",hostname="node{gpu // 8}"'
        for place, verdict in enumerate(VERDICTS.split()):
            series.append(
                (
                    f'gpuwhy_verdict_seconds_total{{{own},verdict="{verdict}"}}',
                    rising if place == gpu % 8 else zero,
                )
            )
        series.append((f"gpuwhy_wasted_seconds_total{{{own}}}", rising if gpu % 8 < 5 else zero))
        series.append(
            (f'gpuwhy_job_info{{{own},hpc_job="{block}-{gpu // 8}",user="user{gpu // 32}"}}', one)
        )
    return "".join(name + name.join(samples) for name, samples in sorted(series)) + "# EOF\n"


def day_seconds(program: str, servers: Path, folder: Path) -> float:
    folder.mkdir(parents=True, exist_ok=True)
    for block in range(len(list(folder.glob("data/01*"))), 12):
        (folder / "block").write_text(block_text(block))
        backfill = ["tsdb", "create-blocks-from", "openmetrics", "--quiet", "block", "data"]
        subprocess.run(["promtool", *backfill], cwd=folder, check=True)
    (folder / "prometheus.yml").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    options = [
        f"--web.listen-address={address}",
        "--storage.tsdb.retention.time=100y",
        "--storage.tsdb.max-block-duration=2h",
    ]
    with subprocess.Popen(
        [servers / "prometheus", *options], cwd=folder, stderr=subprocess.DEVNULL
    ) as server:
        try:
            time.sleep(5)
            start = time.perf_counter()
            output = subprocess.check_output(
                [
                    program,
                    "fleet",
                    "--json",
                    "--prometheus",
                    f"http://{address}",
                    "--until",
                    str(START + 86_400),
                ]
            )
            seconds = time.perf_counter() - start
        finally:
            server.terminate()
    hours = json.loads(output)["fleet"]["total"]["gpu_hours"]
    if abs(hours / (24 * GPUS) - 1) > 0.01:
        raise SystemExit(f"it counted {hours} GPU-hours")
    return seconds


if sys.argv[1] == "serve":
    print(scrape_ms(int(sys.argv[2])), "done")
else:
    print(day_seconds(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])), "done")
