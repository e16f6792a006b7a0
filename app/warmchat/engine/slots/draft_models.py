"""Reads and checks the draft model that the settings name, and works out the settings that it runs with."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from warmchat.base.errors import ModelError, SettingError, WarmchatError
from warmchat.engine.llama.dry_run import shape_of
from warmchat.models.drafts import draft_problem
from warmchat.models.estimate import Draft, Planner
from warmchat.models.header import Header, read_header
from warmchat.models.identity import stamp
from warmchat.models.known_shapes import KnownShapes
from warmchat.models.setting_checks import cache_type_problem
from warmchat.models.shards import shards_of
from warmchat.settings.values import NO_PROJECTOR, Settings

MAIN_MODEL_ONLY = ("model_draft", "n_cpu_moe", "parallel", "rope_scaling", "rope_scale", "rope_freq_base")


def uses_draft_model(settings: Settings) -> bool:
    return bool(settings.model_draft) and settings.spec_type != "none"


class DraftModels:
    """The draft models that have been asked for beside one main model. None of them is loaded here."""

    def __init__(self, main: Header, shapes: KnownShapes) -> None:
        self._main, self._shapes = main, shapes
        self._known: dict[tuple[str, str], Draft] = {}  # by the path and the stamp of the file

    def for_planning(self, settings: Settings) -> Draft | None:
        """None if there is no usable one. A reply reports that, and goes on without it."""
        with suppress(WarmchatError):
            return self._read(settings.model_draft) if uses_draft_model(settings) else None
        return None

    def own_settings(self, settings: Settings, planner: Planner) -> Settings:
        """The settings to load the draft model with. Raises WarmchatError if it cannot be used."""
        draft = self._read(settings.model_draft)
        if problem := cache_type_problem(draft.header, draft.shape, settings):
            raise SettingError(problem)
        layers = planner.draft_gpu_layers(settings)
        own = replace(settings, **Settings().only(MAIN_MODEL_ONLY), mmproj=NO_PROJECTOR)
        return replace(own, model=draft.path, n_gpu_layers=layers)

    def _read(self, path: str) -> Draft:
        if (key := (path, stamp(shards_of(Path(path))))) not in self._known:
            header = read_header(Path(path))
            if problem := draft_problem(self._main, header):
                raise ModelError(problem)
            self._known[key] = Draft(path, header, shape_of(header, self._shapes))
        return self._known[key]
