"""The target syntax: `role "name"`, `text "…"`, or else CSS."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator

from broker.errors import suggest_close_match

ROLES = frozenset(
    """alert alertdialog application article banner blockquote button caption cell checkbox code columnheader combobox
    complementary contentinfo definition dialog document feed figure form grid gridcell group heading img link list
    listbox listitem log main marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation note
    option paragraph progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator
    slider spinbutton status switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid
    treeitem""".split()  # noqa: SIM905
)
MAX_TARGET_LENGTH = 2000
# Accept curly quotes, which word processors and phones substitute for straight ones.
_NAMED_TARGET_PATTERN = re.compile(r"""([A-Za-z]+)\s*(?:["“](.*)["”]|['‘](.*)['’])""", re.DOTALL)
_UNCLOSED_QUOTE_PATTERN = re.compile(r"""[A-Za-z]+\s+["“'‘]""")


@dataclass(frozen=True)
class Target:
    kind: Literal["role", "text", "css"]
    value: str
    role: str = ""


def parse_target(text: str) -> Target:
    source = text.strip()
    if not source or len(source) > MAX_TARGET_LENGTH:
        raise ValueError(f"a target has 1 to {MAX_TARGET_LENGTH} characters")
    match = _NAMED_TARGET_PATTERN.fullmatch(source)
    if match is None:
        if _UNCLOSED_QUOTE_PATTERN.match(source):
            raise ValueError('a named target is written role "name", with nothing after the closing quote')
        return Target("css", source)
    keyword, name = match[1].lower(), " ".join((match[2] or match[3] or "").replace('\\"', '"').split())
    if keyword == "text":
        if not name:
            raise ValueError("a text target must not be empty")
        return Target("text", name)
    if keyword not in ROLES:
        raise ValueError(f"'{keyword}' is not a role.{suggest_close_match(keyword, [*sorted(ROLES), 'text'])}")
    return Target("role", name, keyword)


def _validate_target(text: str) -> str:
    parse_target(text)
    return text.strip()


TargetText = Annotated[str, AfterValidator(_validate_target)]
