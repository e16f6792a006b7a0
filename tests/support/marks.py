"""Marks that several files of tests share."""

import pytest

from tests.support.tiny_models import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)
