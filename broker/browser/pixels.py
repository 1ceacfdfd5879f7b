"""Decode screenshots into arrays."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PixelArray = NDArray[np.uint8]
"""Shape: (height, width, 3), in RGB order."""


def decode_png(png: bytes) -> PixelArray:
    return np.asarray(Image.open(BytesIO(png)).convert("RGB"))
