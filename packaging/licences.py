"""Gathers the licences of everything in a bundle."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution, PackagePath, distributions
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
COMMON = Path("/usr/share/common-licenses")
INTRODUCTION = """Warmchat is under the MIT licence. It comes with the packages below.
Their licences are in the folders beside this file.

Qt and PySide6 are used under the LGPL, version 3 (https://www.gnu.org/licenses/lgpl-3.0.txt). They are
unchanged and in files of their own, which you may replace; their source is at https://code.qt.io.
libheif and libde265, which come with pi-heif, are under the LGPL on the same terms; their source is at
https://github.com/strukturag.
The icons are Phosphor's, under the MIT licence. Formulas are set in STIX Two Math, under the SIL Open Font
License 1.1; that font and DejaVu Sans carry their notices within them.
Where a package under the MIT licence has no file, its terms are those of warmchat/LICENSE.

"""


def gather(root: Path, binding: Path, binaries: Sequence[Path], work: Path) -> list[tuple[str, str, str]]:
    """Collect the licence files and write their index.

    Returns entries for PyInstaller's table of data files.
    """
    packages = sorted(_shipped(root), key=lambda package: package.name.lower())
    files = [
        ("warmchat", root / "LICENSE"),
        ("llama.cpp", binding / "vendor" / "llama.cpp" / "LICENSE"),
        *(
            ("python", Path(folder, "LICENSE.txt"))
            for folder in (sysconfig.get_path("stdlib"), sys.base_prefix)
        ),
        *(("common", file) for file in COMMON.glob("*-*")),
        *_of_system_libraries(binaries),
    ]
    for package in packages:
        files += (
            (f"{package.name}/{'/'.join(file.parts[1:-1])}", Path(str(file.locate())))
            for file in _licence_files(package)
        )
    lines = map(_index_line, packages)
    (index := work / "README.txt").write_text(INTRODUCTION + "".join(lines), encoding="utf-8")
    return [
        (str(Path("licences", to, file.name)), str(file), "DATA")
        for to, file in [("", index), *files]
        if file.is_file()
    ]


def _shipped(root: Path) -> Iterator[Distribution]:
    lines = (root / "packaging" / "requirements.txt").read_text(encoding="utf-8").splitlines()
    names = {line.partition("==")[0] for line in lines}
    return (package for package in distributions() if re.sub("[_.]", "-", package.name.lower()) in names)


def _licence_files(package: Distribution) -> list[PackagePath]:
    return [
        file for file in package.files or () if LICENCE_FILE.search(str(file)) and ".py" not in file.suffix
    ]


def _index_line(package: Distribution) -> str:
    line = f"{package.name} {package.version}: {_licence(package)}"
    if _licence_files(package):
        return f"{line}\n"
    authors = package.metadata.get_all("Author") or package.metadata.get_all("Author-email") or ()
    return f"{line}. It has no licence file. Copyright {', '.join(authors) or 'its authors'}.\n"


def _licence(package: Distribution) -> str:
    classified = (
        each.rpartition(" :: ")[2]
        for each in package.metadata.get_all("Classifier") or ()
        if "License" in each
    )
    stated = [
        line for name in ("License-Expression", "License") for line in package.metadata.get_all(name) or ()
    ]
    return str(next(iter([*(text for text in stated if len(text) < 100), *classified]), "see its folder"))


def _of_system_libraries(binaries: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Find the copyright files of the bundled system libraries. This works only on systems that have dpkg."""
    names = [
        f"*/{file.name}"
        for file in binaries
        if file.is_relative_to("/lib") or file.is_relative_to("/usr/lib")
    ]
    if names and shutil.which("dpkg"):
        owners = subprocess.run(
            ["dpkg", "--search", *names], capture_output=True, text=True, check=False
        ).stdout
        for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            yield f"system/{package}", Path("/usr/share/doc", package, "copyright")
