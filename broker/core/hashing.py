"""Content hashing of JSON values."""

from hashlib import sha256

import orjson

SHORT_DIGEST_LENGTH = 12


def compute_digest(value: object) -> str:
    """Return the SHA-256 hex digest of the JSON `value`, independent of key order."""
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
