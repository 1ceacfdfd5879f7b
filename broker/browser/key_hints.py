"""Parse keyboard instructions, such as "press Esc", from page text."""

import re

_MODIFIERS = {
    "ctrl": "Control",
    "control": "Control",
    "strg": "Control",
    "⌃": "Control",
    "shift": "Shift",
    "⇧": "Shift",
    "alt": "Alt",
    "option": "Alt",
    "⌥": "Alt",
    "cmd": "Meta",
    "command": "Meta",
    "meta": "Meta",
    "⌘": "Meta",
}
_NAMED_KEYS = {
    "esc": "Escape",
    "escape": "Escape",
    "enter": "Enter",
    "return": "Enter",
    "tab": "Tab",
    "space": "Space",
    "home": "Home",
    "end": "End",
    "backspace": "Backspace",
    "delete": "Delete",
    **{side: f"Arrow{side.title()}" for side in ("up", "down", "left", "right")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
}
_MODIFIER_PATTERN = "|".join(_MODIFIERS)
_KEY_PATTERN = rf"""["'“‘]?({"|".join(_NAMED_KEYS)}|[a-z0-9]|[.,/;\[\]`](?=\s|$))(?![a-z0-9])"""
_CHORD_PATTERN = re.compile(
    rf"(?<![a-z])((?:(?:{_MODIFIER_PATTERN})(?:\s?[+-]\s?|\sand\s|\s|(?<![a-z]))){{1,3}}){_KEY_PATTERN}"
)
_SINGLE_KEY_PATTERN = re.compile(rf"\b(?:press|hit|type|use)(?:ing)?\s(?:the\s)?{_KEY_PATTERN}|\b(f[1-9]|f1[0-2])\b")


def parse_key_hints(text: str) -> list[str]:
    """Return the distinct keys and key combinations in `text`, as Playwright key names."""
    text = " ".join(text.lower().split())
    chords = [
        "+".join(
            [
                *dict.fromkeys(_MODIFIERS[name] for name in re.findall(_MODIFIER_PATTERN, modifiers)),
                _NAMED_KEYS.get(key, key),
            ]
        )
        for modifiers, key in _CHORD_PATTERN.findall(text)
    ]
    single_keys = [_NAMED_KEYS.get(key or function_key, key) for key, function_key in _SINGLE_KEY_PATTERN.findall(text)]
    return list(dict.fromkeys([*chords, *single_keys]))
