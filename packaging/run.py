#!/usr/bin/env python3
"""Run Warmchat from a checkout, setting up a private environment the first time.

    python3 packaging/run.py              open the window
    python3 packaging/run.py ask Hello    anything else goes to the command line
    python3 packaging/run.py --test       run the tests; further arguments go to pytest
    python3 packaging/run.py --benchmark  measure it beside llama-server, for about two hours

This script uses only the standard library. It must also start on an old Python, to report that it is too old.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, NoReturn  # noqa: UP035

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
REQUIREMENTS = ROOT / "packaging" / "requirements.txt"
# For each flag, the module that it runs and the requirements file that it needs.
TOOLS = {
    "--test": ("pytest", ROOT / "packaging" / "requirements-dev.txt"),
    "--benchmark": ("tests.benchmarks", ROOT / "packaging" / "requirements-benchmark.txt"),
}
OLDEST_PYTHON = (3, 11)
LEAN_BUILD = "-DLLAVA_BUILD=OFF -DLLAMA_OPENSSL=OFF"
BUILD_STEP = re.compile(r"\[(\d+)/(\d+)\]|\[ *(\d+)%\]")  # Ninja's [3/40] or Make's [ 7%]

sys.path.insert(0, str(ROOT / "app"))


def main(arguments: list[str]) -> NoReturn:
    if sys.version_info < OLDEST_PYTHON:
        fail("Warmchat needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")
    tool = TOOLS.get(arguments[0]) if arguments else None
    if tool or not (arguments or is_done("app", app_state())):
        check_qt_libraries(offscreen=bool(tool))  # fail now, not after the long compile
    set_up()
    command = [str(PYTHON), "-P", "-m", "warmchat", *arguments]
    if tool:
        module, requirements = tool
        once(requirements.stem, fingerprint(requirements), lambda: install_tools(requirements))
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", module, *arguments[1:]]
    if os.name == "nt":  # on Windows, exec returns to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def set_up() -> None:
    if not PYTHON.exists():
        shutil.rmtree(ENVIRONMENT / "done", ignore_errors=True)
    binding = pinned("llama-cpp-python")
    # CMAKE_ARGS chooses a GPU build. It need only be set once: leaving it out later causes no rebuild.
    flags = os.environ.get("CMAKE_ARGS", "")
    if not is_done("engine", binding):
        check_compiler()
    once("environment", str(ROOT), create_environment)
    once("engine", binding, lambda: compile_engine(binding, flags))
    if flags and not is_done("flags", flags):
        compile_engine(binding, flags)
    once("app", app_state(), install_app)


def once(step: str, state: str, action: Callable[[], None]) -> None:
    """Run a step unless it has already succeeded for this `state`, so an interrupted set-up resumes."""
    if not is_done(step, state):
        action()
        mark_done(step, state)


def is_done(step: str, state: str) -> bool:
    mark = ENVIRONMENT / "done" / step
    return mark.exists() and mark.read_text(encoding="utf-8") == state


def mark_done(step: str, state: str) -> None:
    (ENVIRONMENT / "done").mkdir(exist_ok=True)
    (ENVIRONMENT / "done" / step).write_text(state, encoding="utf-8")


def app_state() -> str:
    return str(ROOT) + fingerprint(REQUIREMENTS, ROOT / "pyproject.toml")


def fingerprint(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def pinned(package: str) -> str:
    return next(line for line in REQUIREMENTS.read_text().splitlines() if line.startswith(package + "=="))


def check_compiler() -> None:
    from warmchat.base.system_packages import COMPILER, install_command

    if sys.platform == "darwin":  # on macOS, c++ may be a stub that only offers to install a compiler
        found = subprocess.run(["xcode-select", "-p"], capture_output=True).returncode == 0
    elif os.name == "nt":
        found = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio").exists()
    else:
        found = any(shutil.which(name) for name in (os.environ.get("CXX", "c++"), "g++", "clang++"))
    if not found:
        fail(f"A C++ compiler is needed to build llama.cpp. Install one with: {install_command([COMPILER])}")


def check_qt_libraries(*, offscreen: bool) -> None:
    from warmchat.base.system_packages import missing_qt_libraries

    if problem := missing_qt_libraries(offscreen=offscreen):
        fail(problem)


def create_environment() -> None:
    say(f"Setting up a private environment in {ENVIRONMENT}. This happens once.")
    made = subprocess.run([sys.executable, "-m", "venv", str(ENVIRONMENT)], capture_output=True, text=True)
    if made.returncode and "ensurepip" in made.stdout + made.stderr:
        fail("Python's venv module is missing. Install it with: sudo apt install python3-venv")
    if made.returncode:
        fail(f"Could not create {ENVIRONMENT}: {(made.stderr or made.stdout).strip()}")


def compile_engine(binding: str, flags: str) -> None:
    say("Compiling llama.cpp for this computer. This takes 2 to 10 minutes, once.")
    # pip's cache ignores build flags, and would return a wheel built without them.
    afresh = ["--no-cache-dir", "--force-reinstall"] if flags else []
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(min(os.cpu_count() or 1, 8)))
    pip("Compiling llama.cpp", ["-v", "--no-deps", *afresh, binding], CMAKE_ARGS=f"{LEAN_BUILD} {flags}")
    mark_done("flags", flags)


def install_app() -> None:
    say("Installing Qt and the other libraries.")
    pip("Installing", ["-r", str(REQUIREMENTS)])
    pip("Installing", ["--no-deps", "--no-build-isolation", "-e", str(ROOT)])
    # pip does not byte-compile an editable install. If Python cannot write bytecode, every launch is slow.
    subprocess.run([str(PYTHON), "-m", "compileall", "-q", "app", "storage", "assets"], cwd=ROOT, check=False)


def install_tools(requirements: Path) -> None:
    say("Installing the tools for that.")
    pip("Installing", ["-r", str(requirements)])


def pip(activity: str, arguments: list[str], **variables: str) -> None:
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *arguments]
    log, meter = ENVIRONMENT / "setup.log", Meter(activity)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": {**os.environ, **variables}}
    with log.open("wb") as out, subprocess.Popen(command, **options) as child:  # type: ignore[call-overload]
        for line in child.stdout:
            out.write(line)
            meter.read(line.decode(errors="replace"))
    meter.close()
    if child.returncode:
        say("\n".join(log.read_text(errors="replace").splitlines()[-15:]))
        fail(f"{activity} failed. The whole output is in {log}.")


class Meter:
    """Shows pip's progress on one updating line. Without a terminal, it prints a line for every 10%."""

    def __init__(self, activity: str) -> None:
        self._activity, self._began, self._tenth = activity, time.monotonic(), -1

    def read(self, line: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        if step := BUILD_STEP.match(line.strip()):
            percent = int(step[3]) if step[3] else 100 * int(step[1]) // int(step[2])
            status = f"[{'#' * (percent // 5):<20}] {percent}%"
        elif line.startswith("Collecting "):
            percent, status = -1, line.split()[1]
        else:
            return
        text = f"  {self._activity} {status} ({minutes}:{seconds:02})"
        if sys.stderr.isatty():
            print(f"\r{text:<70}", end="", file=sys.stderr, flush=True)
        elif percent // 10 > self._tenth:
            self._tenth = percent // 10
            say(text)

    def close(self) -> None:
        if sys.stderr.isatty():
            print(f"\r{'':<70}\r", end="", file=sys.stderr, flush=True)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def fail(text: str) -> NoReturn:
    sys.exit(f"warmchat: {text}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
