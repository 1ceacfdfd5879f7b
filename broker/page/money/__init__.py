"""Parse money values in contracts and amounts in page text."""

from broker.page.money.amount_parser import DASHES, MINUS, find_amounts
from broker.page.money.numbers import SUPERSCRIPT_MARKER
from broker.page.money.values import Money, ParsedAmount, parse_money

__all__ = ["DASHES", "MINUS", "SUPERSCRIPT_MARKER", "Money", "ParsedAmount", "find_amounts", "parse_money"]
