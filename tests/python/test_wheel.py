import importlib.metadata
import os
import re
from pathlib import Path

import gpuwhy

ROOT = Path(__file__).parents[2]
PREFIX = Path(gpuwhy.__file__).with_name("native")
TOOLS = Path(os.environ["TOOLCHAIN_DIR"], "bin")


def test_it_is_typed_manylinux_and_without_dependencies():
    assert len(list((ROOT / "build/dist").glob("*-py3-none-manylinux_2_28_x86_64.whl"))) == 1
    assert not importlib.metadata.requires("gpuwhy")
    assert PREFIX.with_name("py.typed").exists() and (PREFIX / "lib/libgpuwhy_inject.so").exists()


def test_its_command_leaves_a_program_its_signals_and_environment(machine):
    bare = ["env", "-i", "A=1", "LC_CTYPE=C"]
    for probe in (["/usr/bin/env"], ["/bin/grep", "^Sig[IB]", "/proc/self/status"]):
        assert machine.run(*bare, machine.program, "run", *probe) == machine.run(*bare, *probe)


def test_the_library_exports_its_header_and_needs_only_glibc(machine):
    library = PREFIX / "lib/libgpuwhy.so.1"
    exported = machine.run(TOOLS / "x86_64-conda-linux-gnu-nm", "-Dj", "--defined-only", library)
    declared = re.findall(r"^\w.* (gpuwhy_\w+)\(", (PREFIX / "include/gpuwhy.h").read_text(), re.M)
    assert sorted(exported.split()) == sorted(declared)
    needed = re.findall(
        r"\[(.*?)\.so", machine.run(TOOLS / "x86_64-conda-linux-gnu-readelf", "-d", library)
    )
    assert set(needed) <= {"libgpuwhy", "libc", "libm", "libdl", "libpthread", "ld-linux-x86-64"}


def test_the_c_example_builds_against_the_cmake_package(machine):
    machine.run(
        TOOLS / "cmake",
        "-S",
        PREFIX / "share/gpuwhy/examples/c",
        "-B",
        "build",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        f"-DCMAKE_MAKE_PROGRAM={TOOLS}/ninja",
        f"-DCMAKE_C_COMPILER={TOOLS}/x86_64-conda-linux-gnu-gcc",
        "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -Wpedantic -Werror",
    )
    machine.run(TOOLS / "cmake", "--build", "build")
    output = machine.run(machine.folder / "build/steps")
    assert output.count("solve/step/cuda:1 (gpu:1)/sm_activity (%)/mean = 90\n") == 3
    assert '"verdict": "busy"' in output
