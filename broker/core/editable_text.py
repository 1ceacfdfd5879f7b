"""Decode a source file, replace text in it and encode it again, preserving its encoding and line endings."""

import codecs
import re

import webencodings

_BOM_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_DECLARATION = re.compile(
    r"""<!--.*?-->|(?:\A@charset\s+|\A<\?xml[^>]*?encoding\s*=\s*|<meta\s[^>]*?charset\s*=\s*)["']?([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_DECLARATION_SEARCH_LENGTH = 8192
_SCRIPT_SUFFIX = re.compile(r"\.(?:[cm]?[jt]sx?|json|py|rb|go|rs|mdx?|toml|ya?ml)$", re.IGNORECASE)
"""Files in which `<meta charset>` is a string, not the file's own declaration."""
_CRLF_MARKER = b"\xff"
"""Never occurs in UTF-8."""
_LINE_END = re.compile(rb"[\n\xff]")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class EncodingError(ValueError):
    """An edit would corrupt the file. The message is a predicate whose subject is the file."""


class EditableText:
    def __init__(self, path: str, content: bytes) -> None:
        self._path = path
        self._bom = next((bom for bom in _BOM_ENCODINGS if content.startswith(bom)), b"")
        content = content.removeprefix(self._bom)
        self._declared_encoding = self._find_declared_encoding(content)
        # Non-ASCII bytes that are valid UTF-8 are UTF-8, whatever a stale declaration says.
        is_utf8 = not content.isascii() and content.decode(errors="ignore").encode() == content
        self._encoding = _BOM_ENCODINGS.get(self._bom) or ("utf-8" if is_utf8 else self._declared_encoding)
        codec = webencodings.lookup(self._encoding).codec_info
        try:
            self.original_text: str = codec.decode(content, "surrogateescape")[0]
            is_reversible = codec.encode(self.original_text, "surrogateescape")[0] == content
        except UnicodeError:
            is_reversible = False
        if not is_reversible:
            raise EncodingError(f"has bytes that would change if it were read and written as {self._encoding}")
        if "\0" in self.original_text:
            raise EncodingError("has NUL bytes: it is binary, UTF-32, or UTF-16 without a byte-order mark")
        self._has_undecoded_bytes = bool(_UNDECODED_BYTE.search(self.original_text))
        utf8 = self.original_text.encode(errors="surrogatepass")
        self.normalized = bytearray(utf8.replace(b"\r\n", b"\n"))
        """The current text as UTF-8 with LF line endings."""
        self._marked = bytearray(utf8.replace(b"\r\n", _CRLF_MARKER)) if b"\r\n" in utf8 else None
        """Equals `normalized`, with `_CRLF_MARKER` in place of each line ending that is CRLF in the file."""

    def check_encodable(self, text: str) -> None:
        if self._has_undecoded_bytes and not text.isascii():
            raise EncodingError(f"is not valid {self._encoding.upper()}, so 'old' and 'new' must be ASCII")

    def replace_range(self, start: int, end: int, new: bytes) -> None:
        """Replace `normalized[start:end]`. The line endings in `new` become those of the nearest line."""
        if self._has_undecoded_bytes and start and self.normalized[start - 1] > 0x7F and self.normalized[start] >= 0x30:
            raise EncodingError(
                "has an undeclared encoding, in which the match may start inside a multi-byte character; "
                "start 'old' at an earlier or later character"
            )
        new = new.replace(b"\r\n", b"\n")
        if self._marked is not None:
            line_end = b"\n" in new and (_LINE_END.search(self._marked, start) or _LINE_END.search(self._marked))
            self._marked[start:end] = new.replace(b"\n", line_end[0]) if line_end else new
        self.normalized[start:end] = new

    def get_text(self) -> str:
        utf8 = self.normalized if self._marked is None else self._marked.replace(_CRLF_MARKER, b"\r\n")
        return utf8.decode(errors="surrogatepass")

    def encode_content(self) -> bytes:
        """Return the file's new content. If an edit changed the declared encoding, the content is converted."""
        encoding = self._encoding
        if not self._bom and encoding == self._declared_encoding:
            encoding = self._find_declared_encoding(self.normalized)
        try:
            return self._bom + bytes(webencodings.encode(self.get_text(), encoding, "surrogateescape"))
        except UnicodeEncodeError as error:
            code_point = ord(error.object[error.start])
            raise EncodingError(
                f"is {encoding}, which cannot encode U+{code_point:04X}; write an escape, such as &#{code_point};"
            ) from error

    def _find_declared_encoding(self, content: bytes | bytearray) -> str:
        head = "" if _SCRIPT_SUFFIX.search(self._path) else content[:_DECLARATION_SEARCH_LENGTH].decode("latin-1")
        encoding = next(filter(None, map(webencodings.lookup, _DECLARATION.findall(head))), webencodings.UTF8)
        # A declaration that is readable as ASCII is not in UTF-16, so browsers use UTF-8.
        return "utf-8" if encoding.name.startswith("utf-16") else str(encoding.name)
