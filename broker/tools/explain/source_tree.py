"""Read the project's source files and build edits in the format that `patch` accepts."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from typing_extensions import TypedDict

from broker.core.files import matches_globs
from broker.core.plan import Plan, list_login_files, list_referenced_files
from broker.core.text import quote_page_text
from broker.page.facts.trial import Splice
from broker.project.secrets import is_dotenv_file
from broker.project.storage.source_files import is_static_app, list_sources

_SOURCE_EXTENSION = re.compile(
    r"\.(html?|[sp]?css|sass|less|styl|[cm]?[jt]sx?|vue|svelte|astro|mdx?|json|svg|py|rb|erb|php|go|tmpl|j2|jinja2?"
    r"|njk|hbs|ejs|twig|liquid|heex|cshtml|razor)$"
)
_MAX_FILE_BYTES = 5_000_000
_TOKEN = re.compile(r"\w+|\W")
_MAX_CONTEXT_LENGTH = 400
_MAX_EXCERPT_LENGTH = 120


class SuggestedEdit(TypedDict):
    path: str
    old: str
    new: str


class SourceLocation(NamedTuple):
    path: str
    start: int
    end: int
    is_certain: bool = True
    """False for the best of several candidates, which is reported but never edited."""


class SourceTree:
    def __init__(self, project_directory: Path, plan: Plan, allowed_globs: list[str]) -> None:
        self._project_directory = project_directory
        self._app = plan["settings"]["app"]
        self._allowed_globs = allowed_globs
        self._contract_files = list_referenced_files(plan)
        self._login_files = {(project_directory / path).resolve() for path in list_login_files(plan)}
        self._text_cache: dict[str, str] = {}
        self.is_served_directly = is_static_app(self._app)

    @cached_property
    def paths(self) -> list[str]:
        """The source file paths, excluding build output."""
        build_roots = [self._app["root"]] if "build" in self._app and self._app.get("root", ".") != "." else []
        source_paths = [
            path for path in list_sources(self._project_directory, self._app) if _SOURCE_EXTENSION.search(path)
        ]
        return [path for path in source_paths if not (build_roots and matches_globs(path, build_roots))]

    def read_text(self, path: str) -> str:
        """Return the text of `path` with LF line endings, which `patch` also matches against CRLF.

        A stored login or a dotenv file reads as empty, so that its content is never quoted.
        """
        if path not in self._text_cache:
            file = (self._project_directory / path).resolve()
            is_readable = (
                file.is_relative_to(self._project_directory)
                and file not in self._login_files
                and not is_dotenv_file(file)
                and file.is_file()
            )
            content = file.read_bytes() if is_readable and file.stat().st_size <= _MAX_FILE_BYTES else b""
            self._text_cache[path] = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        return self._text_cache[path]

    def resolve_path(self, name: str) -> str | None:
        """Return the source file for `name`, which is a URL path of the app or a source map entry."""
        root = self._app.get("root", ".") if name.startswith("/") else "."
        candidates = [str(PurePosixPath(root, name.lstrip("/") + suffix).as_posix()) for suffix in ("", ".html")]
        candidates.append(str(PurePosixPath(candidates[0], "index.html")))
        matching_paths = [path for path in candidates if path in self.paths] if name else []
        matching_paths = matching_paths or [
            path for path in self.paths if name.strip("/") and path.endswith("/" + name.lstrip("/"))
        ]
        return matching_paths[0] if matching_paths else None

    def find_page_sources(self, url: str) -> list[str]:
        """Return the source files that may contribute to the page at `url`, starting with its own file."""
        page_path = self.resolve_path(unquote(urlsplit(url).path) or "/")
        source_paths = [page_path] if page_path else []
        if not (page_path and self.is_served_directly):
            return list(dict.fromkeys([*source_paths, *self.paths]))
        for path in source_paths:
            text = self.read_text(path)
            text_without_links = re.sub(r"<a\s[^>]*>", "", text)
            referenced_names = set(re.findall(r"(?<![\w.@-])[\w.@-]+\.\w+", text_without_links))
            source_paths += [
                candidate
                for candidate in self.paths
                if candidate.rpartition("/")[2] in referenced_names and candidate not in source_paths
            ]
        return source_paths

    def search_pattern(self, pattern: str | re.Pattern[str], paths: Iterable[str]) -> Iterator[SourceLocation]:
        for path in paths:
            yield from (SourceLocation(path, *match.span()) for match in re.finditer(pattern, self.read_text(path)))

    def get_excerpt(self, location: SourceLocation, before: int = 0, after: int = 0) -> str:
        return self.read_text(location.path)[max(0, location.start - before) : location.end + after]

    def get_line_number(self, location: SourceLocation) -> int:
        return self.read_text(location.path).count("\n", 0, location.start) + 1

    def format_location(self, location: SourceLocation) -> str:
        return f"{location.path}:{self.get_line_number(location)}"

    def quote_line(self, location: SourceLocation) -> str:
        """Return the quoted line at `location`, truncated around the location if it is too long."""
        text = self.read_text(location.path)
        start = text.rfind("\n", 0, location.start) + 1
        line = text[start:].partition("\n")[0]
        skipped_length = (
            max(0, location.start - start - _MAX_EXCERPT_LENGTH // 3) if len(line.strip()) > _MAX_EXCERPT_LENGTH else 0
        )
        return quote_page_text(("…" if skipped_length else "") + line[skipped_length:], _MAX_EXCERPT_LENGTH)

    def is_editable(self, path: str) -> bool:
        return (
            matches_globs(path, self._allowed_globs)
            and path not in self._contract_files
            and not (self._project_directory / path).is_symlink()
        )

    def build_edits(self, splices: Iterable[tuple[str, Splice]]) -> list[SuggestedEdit]:
        """Return one edit per splice, in application order, or an empty list if any splice cannot be applied."""
        edits, texts, previous_starts = [], dict[str, str](), dict[str, int]()
        merged: dict[tuple[str, int, int], list[str]] = {}
        for path, (start, end, new) in sorted(set(splices)):
            merged.setdefault((path, start, end), []).append(new)
        for (path, start, end), replacements in reversed(merged.items()):
            if len(replacements) > 1 and start != end:
                return []
            splice = Splice(start, end, "".join(replacements))
            text = texts.get(path, self.read_text(path))
            pair = find_shortest_edit(text, splice)
            if pair is None or not self.is_editable(path) or splice.end > previous_starts.get(path, len(text)):
                return []
            edits.append(SuggestedEdit(path=path, old=pair[0], new=pair[1]))
            texts[path], previous_starts[path] = text.replace(*pair), splice.start
        return edits


def find_shortest_edit(text: str, splice: Splice) -> tuple[str, str] | None:
    """Return (old, new), where old is the shortest token sequence around `splice` that is unique in `text`."""
    start, end, new = splice
    old_tokens, new_tokens = _TOKEN.findall(text[start:end]), _TOKEN.findall(new)
    while old_tokens and new_tokens and old_tokens[0] == new_tokens[0]:
        start += len(old_tokens.pop(0))
        del new_tokens[0]
    while old_tokens and new_tokens and old_tokens[-1] == new_tokens[-1]:
        end -= len(old_tokens.pop())
        del new_tokens[-1]
    context_start = max(0, start - _MAX_CONTEXT_LENGTH)
    left_offsets = [start, *reversed([match.start() for match in _TOKEN.finditer(text, context_start, start)])]
    right_offsets = [end, *(match.end() for match in _TOKEN.finditer(text, end, end + _MAX_CONTEXT_LENGTH))]

    def is_unique(left: int, right: int) -> bool:
        old = text[left:right]
        # Whitespace alone is not a reliable anchor.
        return old.strip() != "" and text.find(old) == left and text.find(old, left + 1) < 0

    spans = []
    for left in left_offsets:
        while right_offsets and is_unique(left, right_offsets[-1]):
            spans.append((left, right_offsets.pop()))
    # An undecodable byte would not match the file.
    usable_spans = [(left, right) for left, right in spans if "\ufffd" not in text[left:right]]
    if not usable_spans:
        return None
    left, right = min(usable_spans, key=lambda span: span[1] - span[0])
    return text[left:right], text[left:start] + "".join(new_tokens) + text[end:right]
