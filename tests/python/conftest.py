"""Each test runs scripts in processes of their own, on the installed wheel and a fake driver."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import json, math, os, sys, time
def own_the_gpus():
    scenario = open(os.environ["FAKE_GPUS"]).read().replace("4100000", str(os.getpid()))
    os.environ["FAKE_GPUS"] += str(os.getpid())
    with open(os.environ["FAKE_GPUS"], "w") as file:
        file.write(scenario)
def say(value):
    print(json.dumps(value), flush=True)
"""


def working_gpu(index):
    return {
        "name": "NVIDIA H100",
        "uuid": f"GPU-{index}111abcd-0000-0000-0000-000000000000",
        "bus_id": f"00000000:1{index}:00.0",
        "compute_capability": 9.0,
        "cores": 16896,
        "util": 100 - index,
        "memory_util": 35,
        "power": 600 + index,
        "power_limit": 700,
        "temperature": 61,
        "total_mib": 81559,
        "reserved_mib": 479,
        "used_mib": 20000,
        "gpm": {"2": 90, "5": 50, "10": 35},
        "answers": {"nvmlDeviceGetFanSpeed": [40]} if index else {},
        "processes": [{"pid": 4100000, "mib": 19000, "sm": 97, "mem": 30}],
    }


class Machine:
    program = str(Path(sys.executable).with_name("gpuwhy"))

    def __init__(self, folder):
        self.folder = folder
        self.gpus = [working_gpu(index) for index in range(3)]
        self.settings = {}
        self.variables = {}
        self.children = []

    def write_scenario(self):
        (self.folder / "draft").write_text(json.dumps({"gpus": self.gpus, **self.settings}))
        return (self.folder / "draft").replace(self.folder / "scenario.json")

    def start(self, *command):
        scenario = self.write_scenario()
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith("CUDA_")
        }
        environment.update(
            FAKE_GPUS=str(scenario),
            LD_LIBRARY_PATH=os.environ["FAKES_DIR"] + "/nvml",
            **self.variables,
        )
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.children.append(process)
        return process

    def run(self, *command):
        process = self.start(*command)
        output, self.errors = process.communicate(timeout=120)
        assert process.returncode == 0, output + self.errors
        return output

    def python(self, script):
        """What the script passed to say()."""
        path = self.folder / "script.py"
        path.write_text(PRELUDE + textwrap.dedent(script))
        return [json.loads(line) for line in self.run(sys.executable, path).splitlines()]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    for child in machine.children:
        child.kill()
