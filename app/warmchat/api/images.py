"""The images in a request's content, which all the protocols send in base64."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from warmchat.api.fields import Fields, TextPart, as_parts
from warmchat.base.errors import PictureError
from warmchat.exchange.picture_files import from_data_url
from warmchat_storage.records import StoredPart

MOST_REMEMBERED = 32


class _Address(Fields):
    url: str = ""
    type: str = ""  # this and the next are Anthropic's
    data: str = ""


class ImagePart(Fields):
    """An image in any of the protocols."""

    type: Literal["image_url", "input_image", "image"]
    image_url: str | _Address = ""
    source: _Address = _Address()
    _picture: StoredPart

    @model_validator(mode="after")
    def _read(self) -> Self:
        url = self.image_url if isinstance(self.image_url, str) else self.image_url.url
        url = f"data:;base64,{self.source.data}" if self.source.type == "base64" else url or self.source.url
        if not (data := from_data_url(url)):
            raise ValueError("an image has to be sent in base64, as a data URL; Warmchat fetches no address")
        try:
            self._picture = _picture(_Hashed(hashlib.sha256(data).digest(), data))
        except PictureError as error:
            raise ValueError(error.args[0].format(*error.args[1:]).rstrip(".")) from None
        return self

    @property
    def picture(self) -> StoredPart:
        return self._picture


@dataclass
class _Hashed:
    """Lets a cache remember bytes by their hash alone."""

    digest: bytes
    data: bytes = field(compare=False)

    def __hash__(self) -> int:
        return hash(self.digest)


@lru_cache(maxsize=MOST_REMEMBERED)
def _picture(given: _Hashed) -> StoredPart:
    """A client sends all its pictures again with each request, and reading one takes a moment."""
    from warmchat.exchange.pictures import read_pictures

    data, given.data = given.data, b""
    return read_pictures(data, "the image", all_pages=False)[0]


Contents = Annotated[
    list[Annotated[TextPart | ImagePart, Field(discriminator="type")]], BeforeValidator(as_parts)
]


def said(parts: Iterable[TextPart | ImagePart]) -> list[str | StoredPart]:
    return [part.picture if isinstance(part, ImagePart) else part.text for part in parts]
