"""Colours, fonts and icons."""

import json
import sys
from functools import cache
from string import Template

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import warmchat_assets

MONOSPACED = ("JetBrains Mono", "SF Mono", "Menlo", "Cascadia Mono", "Consolas", "DejaVu Sans Mono")
ROLES = {
    QPalette.ColorRole.Window: "page",
    QPalette.ColorRole.Base: "field",
    QPalette.ColorRole.Button: "field",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.HighlightedText: "text",
    QPalette.ColorRole.Highlight: "selection",
    QPalette.ColorRole.PlaceholderText: "muted",
    QPalette.ColorRole.Link: "accent",
}

values: dict[str, str] = {}


def apply(application: QApplication, name: str | None = None) -> None:
    """Call before any widget is made. Without a name, follows the system."""
    dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    values.update(json.loads(_asset("themes.json"))[name or ("dark" if dark else "light")])
    fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    values["mono"] = next(filter(QFontDatabase.hasFamily, MONOSPACED), fixed)
    values.update({image: warmchat_assets.path(f"{image}.svg").as_posix() for image in ("caret", "tick")})
    application.setStyle("Fusion")
    base = application.font()
    if sys.platform == "linux" and QFontDatabase.hasFamily("Inter"):
        base.setFamily("Inter")
    base.setPixelSize(13)
    application.setFont(base)
    palette = application.palette()
    for role, value in ROLES.items():
        palette.setColor(role, colour(value))
    application.setPalette(palette)
    application.setStyleSheet(sheet("window.qss"))
    application.setWindowIcon(icon("fire-fill", "accent"))


def sheet(name: str) -> str:
    return Template(_asset(name)).substitute(values)


def colour(name: str) -> QColor:
    return QColor(values[name])


def font(pixels: int, *, mono: bool = False, bold: bool = False) -> QFont:
    made = QFont(values["mono"]) if mono else QApplication.font()
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setFeature(QFont.Tag("calt"), 0)  # ligatures would turn -> and == into other signs
    return made


def icon(name: str, shade: str = "muted") -> QIcon:
    """One of the Phosphor icons."""
    return _icon(name, values[shade], values["on_accent" if shade == "on_accent" else "border"])


@cache
def _icon(name: str, shade: str, disabled: str) -> QIcon:
    return QIcon(qtawesome.icon(f"ph.{name}", color=shade, color_disabled=disabled))


@cache
def _asset(name: str) -> str:
    return warmchat_assets.path(name).read_text(encoding="utf-8")
