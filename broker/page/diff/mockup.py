"""Compare a page with a mockup image. A mockup has no elements, so only pixels are compared."""

from pathlib import Path

from PIL import Image

from broker.core.plan import Context
from broker.core.text import truncate
from broker.errors import BrokerError
from broker.page.diff.comparison import DesignComparison, ExpectedRegions
from broker.page.diff.matching import ElementMatching
from broker.page.diff.pixels import (
    attribute_diff_to_elements,
    clear_boxes,
    compute_diff_mask,
    decode_screenshot,
    encode_screenshot,
)
from broker.page.diff.snapshot import DesignSnapshot
from broker.page.facts.screenshot import MAX_PIXEL_COUNT

_PIXEL_DENSITIES = (1, 2, 3)


def read_mockup(project_directory: Path, relative_path: str) -> Image.Image:
    name = truncate(relative_path)
    try:
        path = (project_directory / relative_path).resolve()
        if not path.is_relative_to(project_directory) or not path.is_file():
            raise BrokerError("bad_arguments", f"against: the project has no file '{name}'.")
        with Image.open(path, formats=("PNG", "JPEG", "WEBP")) as image:
            if image.width * image.height > MAX_PIXEL_COUNT:
                raise Image.DecompressionBombError
            return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise BrokerError(
            "too_large", f"'{name}' has more than {MAX_PIXEL_COUNT:,} pixels, which is the limit."
        ) from error
    except (OSError, ValueError) as error:
        raise BrokerError("bad_arguments", f"against: '{name}' is not a valid PNG, JPEG or WebP image.") from error


def select_mockup_context(mockup: Image.Image, contexts: list[Context]) -> Context:
    for density in _PIXEL_DENSITIES:
        matching_contexts = [context for context in contexts if context.viewport["width"] * density == mockup.width]
        if len(matching_contexts) > 1:
            names = ", ".join(context.name for context in matching_contexts[:6])
            raise BrokerError("bad_arguments", f"The mockup's width matches {names}. Specify 'state' and 'viewport'.")
        if matching_contexts:
            return matching_contexts[0]
    widths = ", ".join(dict.fromkeys(str(context.viewport["width"]) for context in contexts))
    message = f"The mockup is {mockup.width} px wide, which is not 1, 2 or 3 times a viewport's width ({widths})."
    raise BrokerError("bad_arguments", message)


def build_mockup_snapshot(mockup: Image.Image, context: Context, current_snapshot: DesignSnapshot) -> DesignSnapshot:
    density = mockup.width // context.viewport["width"]
    return DesignSnapshot.from_dict(current_snapshot.to_dict() | {"picture": encode_screenshot(mockup.reduce(density))})


def compare_mockup(matching: ElementMatching, expected_regions: ExpectedRegions, context: Context) -> DesignComparison:
    current_snapshot = matching.after
    if not current_snapshot.picture:
        raise BrokerError("too_large", "The page is too large for a screenshot, which a mockup comparison requires.")
    expected_pixels, actual_pixels = decode_screenshot(matching.before), decode_screenshot(current_snapshot)
    caveat = "a mockup has no elements, so pixels alone decide"
    if len(expected_pixels) == context.viewport["height"] < len(actual_pixels):
        actual_pixels, caveat = actual_pixels[: len(expected_pixels)], f"{caveat}; it shows only the first screen"
    current_elements = set(current_snapshot.parts)
    diff_mask = clear_boxes(
        compute_diff_mask(expected_pixels, actual_pixels),
        current_snapshot,
        (element.box for element in expected_regions.masked & current_elements),
    )
    changes = list(attribute_diff_to_elements(diff_mask, current_snapshot, significant_mask=diff_mask))
    for change in changes:
        change.expected = change.is_in_region(expected_regions.declared)
    return DesignComparison(matching, changes, diff_mask, caveat)
