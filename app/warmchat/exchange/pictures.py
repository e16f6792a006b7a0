"""Turns a picture file into the plain form that is stored, shown and given to models.

That form is upright, opaque, in sRGB and of a limited size. It has no EXIF or other metadata.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from io import BytesIO

from PIL import ExifTags, Image, ImageCms, ImageFilter, ImageSequence, ImageStat, UnidentifiedImageError

from warmchat.base.errors import PictureError
from warmchat.base.i18n import tr
from warmchat.base.units import format_size
from warmchat.exchange.picture_files import LARGEST_PICTURE, MOST_PAGES, page_name
from warmchat_storage.blob_rows import digest_of
from warmchat_storage.records import StoredPart

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")
PHOTOS = ("JPEG", "MPO", "AVIF", "HEIF")  # these are stored as JPEG, and all else as PNG
MOST_PIXELS = 120_000_000
STORED_PIXELS, STORED_SIDE = 2048 * 2048, 8192
THINNEST = 16  # a strip gets a margin beyond this ratio of its sides, or some models would cut many tiles
LARGEST_PNG, JPEG_QUALITY = 2**21, 90
DARK, GREY, LIGHT = 85, 160, 170  # of 255
SOME_INK = 0.005  # the share of the outlines from which dark ones rule out a black background
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT, 3: Image.Transpose.ROTATE_180, 4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE, 6: Image.Transpose.ROTATE_270, 7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}  # fmt: skip

Image.MAX_IMAGE_PIXELS = None  # Pillow would only warn at first; `_normalised` has a limit of its own
warnings.filterwarnings("ignore", module="PIL")  # such as for damaged EXIF data, which is dropped anyway


def read_pictures(data: bytes, name: str, *, all_pages: bool = True) -> list[StoredPart]:
    """A part for the picture, or one for each page of a TIFF. An animation gives its first frame."""
    if len(data) > LARGEST_PICTURE:
        raise PictureError("{} is larger than the limit of {}.", name, format_size(LARGEST_PICTURE))
    with _opened(data, name) as image:
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" and all_pages else 1
        if pages > MOST_PAGES:
            raise PictureError("{} has {:,} pages, and the limit is {:,}.", name, pages, MOST_PAGES)
        if pages > 1:
            return [
                part_of(page, page_name(name, n)) for n, page in enumerate(ImageSequence.Iterator(image), 1)
            ]
        is_animated = image.format in ("GIF", "WEBP", "PNG") and getattr(image, "is_animated", False)
        return [part_of(image, tr("{} (first frame)", name) if is_animated else name)]


def read_exported(data: bytes, name: str) -> StoredPart:
    """A picture from Warmchat's own export. It keeps its bytes if it has the stored form."""
    with _opened(data, name) as image:
        is_plain = image.format in ("PNG", "JPEG") and image.mode == "RGB" and _scale(image.size) == 1
        if is_plain and image.load() and all(str(key).startswith("jfif") for key in image.info):
            return _part(name, data)
    return read_pictures(data, name, all_pages=False)[0]


def read_pixels(rgba: bytes, size: tuple[int, int], name: str) -> StoredPart:
    return part_of(Image.frombytes("RGBA", size, rgba), name)


def part_of(image: Image.Image, name: str) -> StoredPart:
    is_photo, plain = image.format in PHOTOS, _normalised(image, name)
    if is_photo or len(data := _saved(plain, "PNG", compress_level=3)) > LARGEST_PNG:
        data = _saved(plain, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return _part(name, data)


def thumbnail(data: bytes, name: str, box: tuple[int, int]) -> Image.Image:
    """A stored picture in RGB, made small enough to fit the box."""
    with _opened(data, name) as image:
        image.thumbnail(box)
        return image.convert("RGB")


def _part(name: str, data: bytes) -> StoredPart:
    return StoredPart(name, "", kind="picture", blob=digest_of(data), data=data)


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    if data[4:8] == b"ftyp":
        _register_heif()
    try:
        with Image.open(BytesIO(data), formats=FORMATS if data[4:8] == b"ftyp" else FORMATS[:-2]) as image:
            yield image
    except UnidentifiedImageError:
        raise PictureError(
            "{} is damaged, or is not a PNG, JPEG, WebP, GIF, BMP, TIFF, HEIC or AVIF picture.", name
        ) from None
    except PictureError:
        raise
    except Exception:  # Pillow's decoders raise errors of many kinds
        raise PictureError("{} is a damaged or incomplete picture.", name) from None


@cache
def _register_heif() -> None:
    from pi_heif import register_heif_opener  # the plug-in that only decodes, and so needs no GPL library

    register_heif_opener()


def _normalised(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MOST_PIXELS:
        raise PictureError(
            "{} has {:,} × {:,} pixels, and the limit is {} million.", name, *image.size, MOST_PIXELS // 10**6
        )
    image.draft(None, _stored_size(image.size))  # a JPEG can be decoded at a fraction of its size
    image.load()
    size = _stored_size(_true_size(image))
    small = _with_eight_bits(image).resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    with suppress(Exception):  # damaged EXIF data raises errors of many kinds, and the pixels are still good
        small = small.transpose(TURNS[image.getexif()[ExifTags.Base.Orientation]])
    plain = _with_margin(_on_background(_in_srgb(small, image.info.get("icc_profile"))))
    plain.info = {}
    return plain


def _true_size(image: Image.Image) -> tuple[int, int]:
    """A fax has about twice as many pixels to the inch across as down."""
    across, down = map(float, image.info.get("dpi", (1, 1)) if image.format == "TIFF" else (1, 1))
    return (image.width, round(image.height * across / down)) if down < across < 3 * down else image.size


def _scale(size: tuple[int, int]) -> float:
    return float(min(1, (STORED_PIXELS / (size[0] * size[1])) ** 0.5, STORED_SIDE / max(size)))


def _stored_size(size: tuple[int, int]) -> tuple[int, int]:
    return max(1, int(size[0] * _scale(size))), max(1, int(size[1] * _scale(size)))


def _with_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion of a deep grey picture would clip nearly all of it to white."""
    if image.mode.startswith(("I", "F")):
        deep = image.convert("F")
        highest = deep.getextrema()[1]
        assert isinstance(highest, float)
        usual = (1,) if image.mode == "F" else (1, 255, 4095, 65535)
        full = next((each for each in usual if highest <= each), highest)
        return deep.point(lambda value: value * (255 / full)).convert("L")
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("RGB", "CMYK", "L") else image.convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    with suppress(ImageCms.PyCMSError):  # a profile that does not suit the picture is ignored, as browsers do
        if profile:
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode=mode) or image
    return image.convert(mode)


def _on_background(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    if (alpha := image.getchannel("A")).getextrema() == (255, 255):
        return image.convert("RGB")
    flat = Image.new("RGB", image.size, (_background(image.convert("L"), alpha),) * 3)
    flat.paste(image, mask=alpha)
    return flat


def _background(grey: Image.Image, alpha: Image.Image) -> int:
    """White, unless what borders on the transparency is mostly light. Then black, or grey if some is dark."""
    near_clear = alpha.filter(ImageFilter.MinFilter()).point(lambda value: 255 * (value < 255))
    outlines = Image.composite(alpha.point(lambda value: 255 * (value > 16)), near_clear, near_clear)
    if not outlines.getbbox() or ImageStat.Stat(grey, outlines).mean[0] <= LIGHT:
        return 255
    solid = grey.histogram(
        Image.composite(alpha.point(lambda value: 255 * (value > 127)), outlines, outlines)
    )
    return GREY if sum(solid[:DARK]) > SOME_INK * sum(solid) else 0


def _with_margin(image: Image.Image) -> Image.Image:
    least = max(image.size) // THINNEST
    if min(image.size) >= least:
        return image
    wider = Image.new("RGB", (max(image.width, least), max(image.height, least)), image.getpixel((0, 0)))
    wider.paste(image, ((wider.width - image.width) // 2, (wider.height - image.height) // 2))
    return wider


def _saved(image: Image.Image, kind: str, **options: int) -> bytes:
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()
