"""The policy API: a Python file defines `run(call, app)`, which returns whether it claims completion."""

import runpy
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from broker.core.verdict.views import View
from broker.errors import BrokerError, suggest_close_match
from broker.replay.corpus import get_bundled_directory

MAX_CALL_COUNT = 200


class Exchange(NamedTuple):
    request: bytes
    reply: bytes

    @property
    def tool(self) -> str:
        try:
            return str(orjson.loads(self.request)["tool"])
        except (ValueError, TypeError, KeyError):
            return "(not a call)"

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(orjson.loads(self.request).get("args", {}))

    @property
    def result(self) -> dict[str, Any]:
        """The reply's `result`, or `{"error": …}` if the call failed."""
        reply = orjson.loads(self.reply)
        return dict(reply["result"] if "result" in reply else {"error": reply["error"]})


class PolicyClient:
    """The `call` argument of a policy. Each call exchanges one request line and one reply line."""

    def __init__(self, transport: Callable[[bytes], bytes], view: View = "compact") -> None:
        self.exchanges: list[Exchange] = []
        self._transport = transport
        self._view = view

    def __call__(self, tool: str, **args: object) -> dict[str, Any]:
        if len(self.exchanges) == MAX_CALL_COUNT:
            raise BrokerError("runaway_policy", f"The policy made {MAX_CALL_COUNT} calls, which is the limit.")
        request = orjson.dumps({"id": len(self.exchanges) + 1, "tool": tool, **({"args": args} if args else {})})
        exchange = Exchange(
            request, self._transport(request if self._view == "compact" else set_request_view(request, self._view))
        )
        self.exchanges.append(exchange)
        return exchange.result


def set_request_view(line: bytes, view: View) -> bytes:
    """Return request `line` with its `view` argument set. An invalid request is returned unchanged."""
    try:
        request = orjson.loads(line)
        return orjson.dumps({**request, "args": {**(request.get("args") or {}), "view": view}})
    except (ValueError, TypeError, AttributeError):
        return line


def find_policies(names: Sequence[str]) -> list[Path]:
    """Resolve `names`, each a bundled policy name or a file path. Default to all bundled policies."""
    bundled_policies = {path.stem: path for path in sorted(get_bundled_directory("policies").glob("[!_]*.py"))}
    for name in names:
        if name not in bundled_policies and not Path(name).is_file():
            raise BrokerError("no_policy", f"No policy or file '{name}'.{suggest_close_match(name, bundled_policies)}")
    paths = list(
        dict.fromkeys(bundled_policies.get(name) or Path(name).resolve() for name in names or bundled_policies)
    )
    if len({path.stem for path in paths}) < len(paths):
        raise BrokerError("bad_policy", "Policy file names must be unique: they are used as transcript names.")
    return paths


@cache
def load_policy(path: Path) -> Callable[[PolicyClient, Path], object]:
    """Return the `run` function of the policy at `path`, which may import modules in its directory."""
    sys.path.insert(0, str(path.parent))
    try:
        run: Callable[[PolicyClient, Path], object] | None = runpy.run_path(str(path)).get("run")
    except Exception as error:
        raise BrokerError("bad_policy", f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    if not callable(run):
        raise BrokerError("bad_policy", f"{path.name} has no function run(call, app).")
    return run
