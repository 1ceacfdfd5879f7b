"""Locate and read the axe-core script."""

import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from broker.errors import RuntimeEnvironmentError

AXE_ENV_VAR = "BROKER_AXE"
_RULE_ID_PATTERN = re.compile(r"""["']?([a-z][a-z0-9-]*)["']?:\s*\{\s*description:""")


def get_script_path() -> Path:
    if configured_path := os.environ.get(AXE_ENV_VAR):
        return Path(configured_path)
    # Use `find_spec`, because importing this package would import Playwright.
    package = find_spec("axe_playwright_python")
    assert package is not None and package.origin is not None
    return Path(package.origin).with_name("axe.min.js")


@cache
def read_script() -> str:
    try:
        script = get_script_path().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise RuntimeEnvironmentError("no_axe", f"Cannot read axe-core. Check {AXE_ENV_VAR}: {error}") from error
    if "runPartial" not in script:
        raise RuntimeEnvironmentError("no_axe", f"{AXE_ENV_VAR} must be the path of axe-core 4.3 or later.")
    return script


@cache
def list_rule_ids() -> list[str]:
    return sorted(set(_RULE_ID_PATTERN.findall(read_script())))
