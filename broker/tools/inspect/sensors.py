"""The registry of sensors by name."""

from collections.abc import Callable

from broker.page.facts.request import FactTask
from broker.tools.inspect import dynamic_styles, interactions, structure, styles
from broker.tools.inspect.element_index import ElementIndex
from broker.tools.inspect.pagination import SensorReport

Sensor = Callable[[ElementIndex], FactTask[SensorReport]]
DIGEST_SENSORS: dict[str, Sensor] = {
    "census": structure.report_element_counts,
    "interactions": interactions.report_interactions,
    "navigation": structure.report_navigation,
    "patterns": styles.report_patterns,
    "typography": styles.report_typography,
    "contrast": styles.report_contrast,
    "tokens": styles.report_tokens,
}
SENSORS: dict[str, Sensor] = {
    **DIGEST_SENSORS,
    "outline": structure.report_outline,
    "breakpoints": dynamic_styles.report_breakpoints,
    "motion": dynamic_styles.report_motion,
    "hover": dynamic_styles.report_hover_and_focus,
}
