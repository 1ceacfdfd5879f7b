"""The tool registry, used by JSON lines, MCP, `broker call`, the schemas and the reference."""

from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

from broker.core.imports import import_attribute
from broker.core.redaction import get_redactor
from broker.core.text import truncate
from broker.errors import BrokerError, suggest_choices

if TYPE_CHECKING:
    from pydantic import BaseModel

    from broker.session.session import Session


class Tool(NamedTuple):
    summary: str
    handler: str
    """"module:name" of an `async def (session, args)`, annotated with the argument model and the reply type."""
    changes_files: bool = False
    needs_browser: bool = False

    @property
    def arguments_model(self) -> "type[BaseModel]":
        model: type[BaseModel] = import_attribute(self.handler).__annotations__["args"]
        return model

    @property
    def reply_type(self) -> Any:
        return get_type_hints(import_attribute(self.handler))["return"]


TOOLS = {
    "brief": Tool("The job: requirements, what may be touched, attempts left.", "broker.tools.brief:handle_brief"),
    "inspect": Tool(
        "What is on the page: a digest, one sensor, an element by intent, or a picture.",
        "broker.tools.inspect.handler:handle_inspect",
        needs_browser=True,
    ),
    "calculate": Tool(
        "Exact layout and design answers before building.", "broker.tools.calculate.handler:handle_calculate"
    ),
    "evaluate": Tool(
        "Observe the page afresh in a browser and give the verdict.",
        "broker.tools.evaluate:handle_evaluate",
        needs_browser=True,
    ),
    "explain": Tool(
        "For one check: the cause, its file and line, and the smallest fix.",
        "broker.tools.explain.handler:handle_explain",
        needs_browser=True,
    ),
    "patch": Tool(
        "Apply text edits, all or none, inside `allow`.", "broker.tools.patch:handle_patch", changes_files=True
    ),
    "compare": Tool(
        "What changed since the approved design or another revision.",
        "broker.tools.compare.handler:handle_compare",
        needs_browser=True,
    ),
    "status": Tool("The verdict for the files as they are now; no browser.", "broker.tools.evaluate:handle_status"),
    "receipt": Tool(
        "The hand-back: what passed, changed, or was not tested.", "broker.tools.receipt.handler:handle_receipt"
    ),
}


async def call_tool(session: "Session", name: str, args: object) -> dict[str, Any]:
    """Validate `args` and run the tool `name`. Return its reply, or raise `BrokerError`, with secrets redacted."""
    if name not in TOOLS:
        raise BrokerError("unknown_tool", f"No tool '{truncate(name)}'.{suggest_choices(name, TOOLS, 'Tools')}")
    tool = TOOLS[name]
    if tool.needs_browser:
        await session.start_driver()
    from broker.core.validation import validate_model
    from broker.page.facts.request import IndeterminateError

    try:
        reply = dict(
            await import_attribute(tool.handler)(
                session, validate_model(tool.arguments_model, args, "bad_arguments", "args")
            )
        )
    except IndeterminateError as error:
        raise error.to_broker_error() from error
    except BrokerError as error:
        error.message = get_redactor().redact_text(error.message)
        error.args = (error.message,)
        raise
    return dict(get_redactor().redact_value(reply))
