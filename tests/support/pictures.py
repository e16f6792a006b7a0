"""Pictures that tests draw for themselves."""

from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from warmchat.exchange.picture_files import to_data_url
from warmchat.exchange.pictures import read_pictures


def saved(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def opened(part):
    return Image.open(BytesIO(part.data))


def blocks(seed=0, size=(224, 168)):
    """Squares of random colours."""
    colours = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.NEAREST)


def shape(name, colour, size=(512, 512)):
    """A filled "ellipse" or "rectangle" on white."""
    image, (x, y), reach = Image.new("RGB", size, "white"), (side / 2 for side in size), min(size) * 0.3
    getattr(ImageDraw.Draw(image), name)((x - reach, y - reach, x + reach, y + reach), colour)
    return image


@cache
def picture(seed=0, size=(224, 168)):
    """A part to attach."""
    return read_pictures(saved(blocks(seed, size)), f"picture {seed}.png")[0]


def data_url(seed=0):
    return to_data_url(saved(blocks(seed)))
