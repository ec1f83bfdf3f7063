"""Installs as a new user does, with nothing cached. That takes minutes: ./dev test --clone."""

import os
import shutil
import subprocess
import sys

from installs import OldMachine
from servers import ROOT


def test_pip_and_dev_install_from_a_fresh_clone(machine):
    def run(*command, cwd=machine.folder):
        cache = {"GPUWHY_CACHE": str(machine.folder / "cache"), "PIP_NO_CACHE_DIR": "1"}
        subprocess.run(command, cwd=cwd, env={**os.environ, **cache}, check=True)

    # A repository of the files as they are now, whether or not they are committed.
    origin = machine.folder / "origin"
    shutil.copytree(ROOT, origin, symlinks=True, ignore=shutil.ignore_patterns(".git", "build"))
    run("git", "init", "-q", cwd=origin)
    run("git", "add", "-A", cwd=origin)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "All", cwd=origin)
    commit = machine.run("git", "-C", origin, "rev-parse", "--short=12", "HEAD").strip()

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", f"git+file://{origin}")
    run("git", "clone", "-q", origin, "clone")
    run("./dev", "install", "../opt/by dev", cwd=machine.folder / "clone")
    for folder in ("origin", "clone", "cache"):
        shutil.rmtree(machine.folder / folder)

    for program in ("venv/bin/gpuwhy", "opt/by dev/bin/gpuwhy"):
        assert f"(commit {commit})" in machine.run(machine.folder / program, "--version")
        assert "BUSY" in machine.run(machine.folder / program)
    (native,) = machine.folder.glob("venv/lib/*/site-packages/gpuwhy/native")
    shutil.copytree(native, machine.folder / "opt/by pip")
    old = OldMachine(machine, machine.folder / "opt")
    for name in ("by pip", "by dev"):
        old.check_main_job(f"/opt/{name}/bin/gpuwhy")
