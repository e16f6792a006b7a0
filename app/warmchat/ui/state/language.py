"""Chooses the window's language and installs its translations."""

from functools import partial

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

import warmchat_assets
from warmchat.base.i18n import tr, translate_with
from warmchat_storage.errors import StorageError

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}
CONTEXT = "Warmchat"


def install(application: QCoreApplication, choice: str) -> None:
    """Install the translations. Call before importing the window, whose modules translate on import."""
    language = preferred(QLocale.system().uiLanguages()) if choice == "system" else choice
    QLocale.setDefault(QLocale(language))
    if language == "en":
        return
    qt = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    for name, folder in (("qtbase", qt), ("warmchat", str(warmchat_assets.path("translations")))):
        translator = QTranslator(application)
        if translator.load(f"{name}_{language}", folder):
            application.installTranslator(translator)
    StorageError.wording = tr
    translate_with(partial(QCoreApplication.translate, CONTEXT))


def preferred(wishes: list[str]) -> str:
    """The first of the system's languages that has a translation, or else English."""
    known = {language[:2]: language for language in LANGUAGES}
    return next((known[wish[:2]] for wish in wishes if wish[:2] in known), "en")
