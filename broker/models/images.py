"""Fits screenshots to the image size limits of model APIs."""

from io import BytesIO

from PIL import Image

MAX_SIDE_LENGTH = 8000
"""Anthropic's API rejects a request that contains an image with a longer side."""
TILE_SIDE_LENGTH = 2000
"""The same limit for a request with over 20 images. APIs also scale larger images down until text is illegible."""
_JPEG_QUALITY = 75


def split_into_tiles(screenshot: bytes) -> list[bytes]:
    """Return `screenshot` as tiles of at most `TILE_SIDE_LENGTH` px per side, in row-major order."""
    image = Image.open(BytesIO(screenshot))
    if max(image.size) <= TILE_SIDE_LENGTH:
        return [screenshot]
    return [
        _encode_image(image.crop((left, top, right, bottom)), image.format)
        for top, bottom in _split_length(image.height)
        for left, right in _split_length(image.width)
    ]


def scale_to_limit(screenshot: bytes) -> bytes:
    """Return `screenshot`, scaled down if a side exceeds `MAX_SIDE_LENGTH`."""
    image = Image.open(BytesIO(screenshot))
    if max(image.size) <= MAX_SIDE_LENGTH:
        return screenshot
    image.thumbnail((MAX_SIDE_LENGTH, MAX_SIDE_LENGTH))
    return _encode_image(image, image.format)


def _split_length(length: int) -> list[tuple[int, int]]:
    """Split `length` into equal ranges, so that the last tile is not a sliver."""
    count = -(-length // TILE_SIDE_LENGTH)
    return [(length * index // count, length * (index + 1) // count) for index in range(count)]


def _encode_image(image: Image.Image, image_format: str | None) -> bytes:
    image.save(encoded := BytesIO(), image_format, quality=_JPEG_QUALITY)
    return encoded.getvalue()
