"""Registry of rules and packs: maps each name to the "module:Class" path that implements it."""

from typing import TYPE_CHECKING

from broker.core.imports import import_attribute

if TYPE_CHECKING:
    from broker.rules.base import Pack, Rule

RULES = {
    "amount": "broker.rules.amount:Amount",
    "text": "broker.rules.text:Text",
    "reachable": "broker.rules.reachable:Reachable",
    "fits": "broker.rules.fits:Fits",
    "overlap": "broker.rules.layout.overlap:Overlap",
    "text-overflow": "broker.rules.layout.text_overflow:TextOverflow",
    "links": "broker.rules.links:LinksRule",
    "dead-controls": "broker.rules.dead_controls:DeadControls",
    "raw-values": "broker.rules.content.raw_values:RawValues",
    "images": "broker.rules.content.images:Images",
    "stuck-loading": "broker.rules.content.stuck_loading:StuckLoading",
    "element": "broker.rules.element:Element",
    "contrast": "broker.rules.contrast:Contrast",
    "focus-visible": "broker.rules.focus_visible:FocusVisible",
    "target-size": "broker.rules.target_size:TargetSize",
    "keyboard-trap": "broker.rules.keyboard_trap:KeyboardTrap",
    "zoom-clipping": "broker.rules.zoom_clipping:ZoomClipping",
    "axe": "broker.rules.axe:Axe",
    "preserve": "broker.rules.preserve:Preserve",
    "judged": "broker.rules.judged:Judged",
    "manual": "broker.rules.manual:Manual",
    "body-size": "broker.rules.body_size:BodySize",
    "typefaces": "broker.rules.typefaces:Typefaces",
    "banned-words": "broker.rules.banned_words:BannedWords",
    "no-errors": "broker.rules.no_errors:NoErrors",
    "css": "broker.rules.css:Css",
    "preference": "broker.rules.preference:PreferenceRule",
    "count": "broker.rules.count:Count",
    "calm.gestalt": "broker.rules.calm.noise:Gestalt",
    "calm.signal-to-noise": "broker.rules.calm.noise:SignalToNoise",
    "calm.content-chrome": "broker.rules.calm.noise:ContentChrome",
    "calm.fitts": "broker.rules.calm.choices:Fitts",
    "calm.hick": "broker.rules.calm.choices:Hick",
    "calm.cognitive-load": "broker.rules.calm.choices:CognitiveLoad",
    "slop.gradient-text": "broker.rules.slop.effects:GradientText",
    "slop.purple-palette": "broker.rules.slop.effects:PurplePalette",
    "slop.glass": "broker.rules.slop.effects:Glass",
    "slop.glow": "broker.rules.slop.effects:Glow",
    "slop.spotlight": "broker.rules.slop.effects:Spotlight",
    "slop.side-stripe": "broker.rules.slop.cards:SideStripe",
    "slop.ghost-card": "broker.rules.slop.cards:GhostCard",
    "slop.nested-cards": "broker.rules.slop.cards:NestedCards",
    "slop.icon-tile": "broker.rules.slop.cards:IconTile",
    "slop.card-clones": "broker.rules.slop.cards:CardClones",
    "slop.eyebrow": "broker.rules.slop.typography:Eyebrow",
    "slop.stock-font": "broker.rules.slop.typography:StockFont",
    "slop.flat-type": "broker.rules.slop.typography:FlatType",
    "slop.crushed-type": "broker.rules.slop.typography:CrushedType",
    "slop.same-spacing": "broker.rules.slop.typography:SameSpacing",
    "slop.all-centred": "broker.rules.slop.typography:AllCentred",
    "slop.bounce": "broker.rules.slop.motion:Bounce",
    "slop.pulse-dot": "broker.rules.slop.motion:PulseDot",
    "slop.emoji-icons": "broker.rules.slop.content:EmojiIcons",
    "slop.dead-link": "broker.rules.slop.content:DeadLink",
    "slop.buzzwords": "broker.rules.slop.content:Buzzwords",
    "slop.em-dashes": "broker.rules.slop.content:EmDashes",
    "slop.placeholder": "broker.rules.slop.content:Placeholder",
    "tokens.colours": "broker.rules.tokens.members:Colours",
    "tokens.spacing": "broker.rules.tokens.members:Gaps",
    "tokens.type": "broker.rules.tokens.members:Type",
    "tokens.radii": "broker.rules.tokens.members:Radii",
}

PACKS = {
    "integrity": "broker.rules.integrity:Integrity",
    "wcag": "broker.rules.wcag:Wcag",
    "calm": "broker.rules.calm:Calm",
    "slop": "broker.rules.slop:Slop",
    "tokens": "broker.rules.tokens:Tokens",
}

_IMPLICIT_RULES = {"loads": "broker.rules.loads:Loads"}

DEFAULT_RULES = ("fits", "contrast", "target-size", "focus-visible", "keyboard-trap")
"""The rules that `broker check PAGE` runs when there is no contract."""


def load_rule_class(name: str) -> "type[Rule]":
    loaded_class: type[Rule] = import_attribute(_IMPLICIT_RULES.get(name) or RULES[name])
    return loaded_class


def load_pack_class(name: str) -> "type[Pack]":
    loaded_class: type[Pack] = import_attribute(PACKS[name])
    return loaded_class
