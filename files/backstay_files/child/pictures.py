"""Scales and encodes decoded images, so that every provider takes them."""

import io
import math
from collections.abc import Iterable

from PIL import Image, ImageStat

from backstay_files.inspections import Copies, CopyName, Piece, Version

# The tightest limits of any provider are Claude's: 2,000 pixels a side once a request has more
# than 20 images, and 5 MB in base64. Few models read more detail than that.
MAX_SIDE = 2000
MAX_BYTES = 3_750_000
MAX_PICTURES = 20  # This is the most for one file, and the most that Bedrock takes in a request.

_USUAL_BYTES = 1_000_000
# A hundred small copies fit in the smallest request that any provider allows.
_SMALL_SIDE = 1024
SMALL_BYTES = 140_000

_LONGEST_RATIO = 3  # A longer image is cut up, since scaling it whole would leave no legible text.
_STRIP_RATIO = 2
_MOST_STRIPS = 10
_STRIP_OVERLAP = 40  # With this many pixels, a line of text at a cut is whole in one of the strips.


def versions_of(
    pictures: Iterable[Image.Image], *, is_photo: bool, note: str = ""
) -> tuple[list[Version], Copies]:
    """Encode the pictures at full size and, for a request that is short of room, at a small one.

    Each picture must come from `fitted`.
    """
    full, small = [], []
    for picture in pictures:
        full.append(_encoded(picture, _USUAL_BYTES, is_photo))
        is_small = len(full[-1][1]) <= SMALL_BYTES
        small.append(full[-1] if is_small else _small(picture, is_photo))
    encoded: dict[CopyName, list[tuple[Piece, bytes]]] = {"images": full}
    if small != full:
        encoded["small"] = small
    versions = [Version([p for p, _ in each], name, note) for name, each in encoded.items()]
    return versions, {name: b"".join(data for _, data in each) for name, each in encoded.items()}


def small_version(picture: Image.Image, *, is_photo: bool) -> tuple[Version, Copies]:
    piece, data = _small(picture, is_photo)
    return Version([piece], "small"), {"small": data}


def as_photo(picture: Image.Image) -> tuple[Piece, bytes]:
    return _encoded(picture, _USUAL_BYTES, is_photo=True)


def strips_of(image: Image.Image) -> list[Image.Image]:
    """Cut a tall image, such as a screenshot of a whole page, into strips. Others stay whole."""
    width, height = image.size
    if height <= max(MAX_SIDE, _LONGEST_RATIO * width):
        return [image]
    usual_height = max(_STRIP_RATIO * width, MAX_SIDE) - _STRIP_OVERLAP
    step = math.ceil(height / min(math.ceil(height / usual_height), _MOST_STRIPS))
    return [
        image.crop((0, top, width, min(top + step + _STRIP_OVERLAP, height)))
        for top in range(0, height, step)
    ]


def fitted(image: Image.Image) -> Image.Image:
    """Return the image within `MAX_SIDE`, opaque, and in 8-bit grey or RGB."""
    if image.mode.startswith("I") or image.mode == "F":
        image = _eight_bit(image)
    if image.has_transparency_data:
        return _flattened(_scaled(_converted(image, "RGBA"), MAX_SIDE))
    return _scaled(_converted(image, "L" if image.mode in ("1", "L") else "RGB"), MAX_SIDE)


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)  # `convert` always copies.


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale to 8 bits. Pillow's conversion clips at 255, which turns most such images white."""
    image = _converted(image, "F")
    brightest = image.getextrema()[1]
    assert isinstance(brightest, float)
    # Scanners and cameras keep 8 or 12 bits in 16, and floats usually run from 0 to 1.
    white = next((top for top in (1, 255, 4095, 65535) if brightest <= top), brightest)
    return image.point(lambda value: value * (255 / white)).convert("L")


def _flattened(image: Image.Image) -> Image.Image:
    """Add a background. Providers drop alpha in their own ways, which can leave black on black."""
    alpha = image.getchannel("A")
    visible = ImageStat.Stat(image.convert("L"), alpha)
    is_all_light = visible.count[0] > 0 and visible.extrema[0][0] > 200
    flat = Image.new("RGB", image.size, "black" if is_all_light else "white")
    flat.paste(image, mask=alpha)
    return flat


def _scaled(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    if scale >= 1:
        return image
    size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _small(picture: Image.Image, is_photo: bool) -> tuple[Piece, bytes]:
    return _encoded(_scaled(picture, _SMALL_SIDE), SMALL_BYTES, is_photo)


def _encoded(picture: Image.Image, most_bytes: int, is_photo: bool) -> tuple[Piece, bytes]:
    """Encode as PNG, which keeps small text sharp, if that is small enough, and else as JPEG."""
    picture.info.clear()  # A colour profile or a comment can be larger than the image.
    if not is_photo and len(data := _saved(picture, "PNG", compress_level=3)) <= most_bytes:
        return Piece("image/png", len(data), *picture.size), data
    while True:
        for quality in (85, 65):
            if len(data := _saved(picture, "JPEG", quality=quality)) <= most_bytes:
                return Piece("image/jpeg", len(data), *picture.size), data
        picture = _scaled(picture, max(picture.size) * 3 // 4)


def _saved(picture: Image.Image, file_format: str, **options: int) -> bytes:
    picture.save(buffer := io.BytesIO(), file_format, **options)
    return buffer.getvalue()
