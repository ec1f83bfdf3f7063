"""notices.py PREFIX

Gathers in PREFIX/share/notices the licences of what a release takes from the conda environment
PREFIX. They are in conda's cache of packages, which may be emptied later.
"""

import json
import shutil
import sys
from pathlib import Path

SHIPPED = """cli11 cpp-expected fast_float fmt ftxui isa-l libgcc libsqlite libstdcxx libzlib
    nlohmann_json pugixml simdjson zstd"""
HEADING = """gpuwhy has code of these libraries, compiled in or in lib/gpuwhy. The folders
here have their licences; SQLite is in the public domain. The builds are conda-forge's, unchanged
but for their search paths and symbols, and their sources are at the addresses given.
"""


def main(prefix: Path) -> None:
    records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}

    def info(name: str) -> Path:
        return Path(packages[name]["link"]["source"], "info")

    draft = prefix / "share/notices.part"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    index = HEADING
    for name in SHIPPED.split():
        package = packages[name]
        home = json.loads((info(name) / "about.json").read_text())["home"]
        index += f"\n{name} {package['version']}: {package['license']}\n  {home}\n"
        if package["license"].startswith("GPL-3.0"):
            # GCC's packages have the exception, but not the GPL that it is an exception to.
            shutil.copytree(info("readline") / "licenses", draft / name)
            (exception,) = (path for path in package["files"] if path.startswith("share/licenses"))
            shutil.copy(prefix / exception, draft / name)
        elif name == "pugixml":
            # Its package has the licence only as the header's last comment.
            (draft / name).mkdir()
            comment = (prefix / "include/pugixml.hpp").read_text().rpartition("/**")[2]
            (draft / name / "LICENSE").write_text("/**" + comment)
        elif name != "libsqlite":
            shutil.copytree(info(name) / "licenses", draft / name)
    (draft / "README").write_text(index)
    draft.rename(draft.with_suffix(""))


main(Path(sys.argv[1]))
