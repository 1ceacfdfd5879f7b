"""Isolated worlds: JavaScript contexts that share a frame's DOM but not its scripts' objects."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
from playwright.async_api import Error

from broker.browser.chromium.devtools_data import SUPPLIERS

CdpSender = Callable[..., Awaitable[dict[str, Any]]]
_SURROGATE_ESCAPE_PATTERN = re.compile(r"\\(?:(\\)|ud[89a-f][0-9a-f]{2})")
"""`JSON.stringify` escapes only a lone surrogate, which orjson rejects. Group 1 matches an escaped backslash."""
_MAX_SUPPLY_COUNT = 8
_CONTEXT_DESTROYED_MESSAGES = (
    "Cannot find context",
    "context was destroyed",
    "target navigated",
    "Promise was collected",
    "No frame for",
    "Could not find object",
)


class DocumentReplacedError(Exception):
    """The document was replaced during a probe call."""


class ProbeError(Exception):
    pass


@cache
def read_probe_source(name: str) -> str:
    return files("broker.browser").joinpath(f"probe/{name}.js").read_text(encoding="utf-8")


def _resolve_probe_dependencies(name: str) -> list[str]:
    """Return the transitive `// uses:` dependencies of probe file `name`, followed by `name`."""
    first_line = read_probe_source(name).partition("\n")[0]
    dependencies = first_line.removeprefix("// uses:").split() if first_line.startswith("// uses:") else []
    return [
        *(probe_name for dependency in dependencies for probe_name in _resolve_probe_dependencies(dependency)),
        name,
    ]


class IsolatedWorld:
    def __init__(
        self, send: CdpSender, frame_id: str, name: str = "broker", base_files: Sequence[str] = ("core", "snapshot")
    ) -> None:
        """`base_files` are the probe files to load before any other script."""
        self._name = name
        self._base_files = base_files
        self.frame_id = frame_id
        self.context_id: int | None = None
        self.send = send
        self._loaded_files: set[str] = set()

    async def call_function(self, file: str, function: str, arguments: dict[str, Any], *extra_files: str) -> Any:
        call_expression = f"{function}({orjson.dumps(arguments).decode()})"
        expression = f"(async () => JSON.stringify(await {call_expression} ?? null))()"
        reply = await self.retry_with_devtools_data(lambda: self.evaluate(expression, file, *extra_files))
        return orjson.loads(_SURROGATE_ESCAPE_PATTERN.sub(lambda match: match[0] if match[1] else "\ufffd", reply))

    async def retry_with_devtools_data(self, call: Callable[[], Awaitable[Any]]) -> Any:
        """Return the result of `call`, repeating it after supplying the data that its probe asks for."""
        for _ in range(_MAX_SUPPLY_COUNT):
            try:
                return await call()
            except ProbeError as error:
                supply_data = SUPPLIERS.get(str(error).partition("DevToolsDataRequired ")[2])
                if supply_data is None:
                    raise
            with self._detect_replaced_document():
                await supply_data(self)
        raise ProbeError("the page keeps replacing its markup")

    @contextmanager
    def _detect_replaced_document(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if any(fragment in error.message for fragment in _CONTEXT_DESTROYED_MESSAGES):
                self.reset_context()
                raise DocumentReplacedError from error
            raise

    async def evaluate(self, expression: str, *probe_files: str, by_value: bool = True) -> Any:
        """Evaluate `expression`, first loading any of `probe_files` that are not yet loaded."""
        with self._detect_replaced_document():
            if self.context_id is None:
                created_world = await self.send("Page.createIsolatedWorld", frameId=self.frame_id, worldName=self._name)
                self.context_id = created_world["executionContextId"]
            required_files = dict.fromkeys(
                probe_name
                for name in (*self._base_files, *probe_files)
                for probe_name in _resolve_probe_dependencies(name)
            )
            missing_files = [name for name in required_files if name not in self._loaded_files]
            self._loaded_files.update(missing_files)
            source = "\n".join([*map(read_probe_source, missing_files), expression])
            reply = await self.send(
                "Runtime.evaluate",
                expression=source,
                contextId=self.context_id,
                awaitPromise=True,
                returnByValue=by_value,
            )
        if "exceptionDetails" in reply:
            raise ProbeError(reply["exceptionDetails"].get("exception", {}).get("description", "").partition("\n")[0])
        return reply["result"].get("value" if by_value else "objectId")

    async def get_object_handles(self, expression: str, *probe_files: str) -> list[str]:
        """Return the DevTools object ids of the items in the array that `expression` evaluates to."""
        array = await self.evaluate(expression, *probe_files, by_value=False)
        members = (await self.send("Runtime.getProperties", objectId=array, ownProperties=True))["result"]
        return [member["value"]["objectId"] for member in members if member["name"].isdecimal()]

    def reset_context(self) -> None:
        self.context_id = None
        self._loaded_files = set()
