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
        if b"\0LC_CTYPE=" not in b"\0" + file.read():
            os.environ.pop("LC_CTYPE", None)
    # Through a link named nvidia-smi, the program acts as that.
    name = "nvidia-smi" if os.path.basename(sys.argv[0]) == "nvidia-smi" else "gpuwhy"
    os.execv(os.path.join(PREFIX, "bin", "gpuwhy"), [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
