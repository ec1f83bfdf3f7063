"""Real servers on loopback, for the tests of `serve` and `fleet`."""

import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SERVERS = ROOT / "build/servers"


def needed(program):
    path = shutil.which(program)
    if not path:
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{program} is not on the PATH")
    return path


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url, timeout=30
    ) as reply:
        return reply.read().decode()


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        time.sleep(0.1)
    raise AssertionError("it did not happen in time")


def serve(machine, *options, address="127.0.0.1:0"):
    """The process, and its base URL."""
    process = machine.start(
        machine.program, "serve", "--listen", address, "--interval", "0.25", *options
    )
    return process, re.search(r"http://[^/]+", process.stderr.readline())[0]


def metrics_with(url, text):
    return eventually(lambda: text in (page := get(url + "/metrics")) and page)


class Prometheus:
    def __init__(self, machine, targets=(), options=()):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            address = f"127.0.0.1:{spare.getsockname()[1]}"
        self.url = "http://" + address
        job = {"job_name": "gpus", "static_configs": [{"targets": [url[7:] for url in targets]}]}
        config = machine.folder / "prometheus.yml"
        config.write_text(
            json.dumps({"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]})
        )
        command = [
            SERVERS / "prometheus",
            f"--config.file={config}",
            f"--web.listen-address={address}",
            "--storage.tsdb.retention.time=100y",
            *options,
        ]
        machine.children.append(
            subprocess.Popen(command, cwd=machine.folder, stderr=subprocess.DEVNULL)
        )
        eventually(lambda: get(self.url + "/-/ready"))

    def query(self, text):
        return json.loads(get(f"{self.url}/api/v1/query?query={urllib.parse.quote(text)}"))["data"][
            "result"
        ]


def stand_in(answer, tls=None):
    """The URL of a server whose `answer(handler)` gives a status and a text."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, text = answer(self)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
