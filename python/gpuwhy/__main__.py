"""The `gpuwhy` command of the wheel, which hands over to the real program."""

import os
import signal
import sys
from typing import NoReturn

from ._native import PREFIX


def main() -> NoReturn:
    # Python has ignored these and may have set LC_CTYPE, and a wrapped program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        pairs = (entry.partition(b"=") for entry in file.read().split(b"\0"))
    environment = {name: value for name, _, value in pairs if name}
    # Through a link named nvidia-smi, the program acts as that.
    name = "nvidia-smi" if os.path.basename(sys.argv[0]) == "nvidia-smi" else "gpuwhy"
    os.execve(os.path.join(PREFIX, "bin", "gpuwhy"), [name, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
