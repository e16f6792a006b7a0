"""Updates each translation file from the source, and compiles it. Run `python packaging/translations.py`."""

import ast
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
ASSETS = ROOT / "assets" / "warmchat_assets"


def sources() -> list[str]:
    """The strings to translate.

    These are the first argument of each tr, tr_noop, error and Notice outside the command line, and the
    summaries in the model catalogue.
    """
    files = (
        file
        for root in ("app", "storage")
        for file in sorted((ROOT / root).rglob("*.py"))
        if file.parent.name != "cli"
    )
    catalogue = json.loads((ASSETS / "catalogue.json").read_text(encoding="utf-8"))
    found = [text for file in files for text in _marked(file)]
    return list(dict.fromkeys([*found, *(entry["summary"] for entry in catalogue)]))


def read(file: Path) -> dict[str, str]:
    messages = ElementTree.parse(file).iter("message")
    return {each.findtext("source", ""): each.findtext("translation", "") for each in messages}


def write(file: Path, known: dict[str, str]) -> None:
    root = ElementTree.Element("TS", version="2.1", language=file.stem.partition("_")[2])
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = "Warmchat"
    for source in sorted(sources()):
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = source
        state = {} if known.get(source) else {"type": "unfinished"}
        ElementTree.SubElement(message, "translation", state).text = known.get(source, "")
    ElementTree.indent(root, "")
    text = ElementTree.tostring(root, encoding="unicode")
    file.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE TS>\n{text}\n', encoding="utf-8")
    subprocess.run([Path(sys.executable).with_name("pyside6-lrelease"), file], check=True)


def _marked(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(func=ast.Name(id=name), args=[ast.Constant(value=str(text)), *_]):
                if name in ("tr", "tr_noop", "Notice") or (name.endswith("Error") and name != "ValueError"):
                    yield text


if __name__ == "__main__":
    for translation in (ASSETS / "translations").glob("*.ts"):
        write(translation, read(translation))
