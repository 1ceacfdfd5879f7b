"""Check of a single page without a contract, where no `lands` key declares the expected redirects."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin

import orjson

from broker.browser.static import StaticServer
from broker.core.files import CONTRACT_FILE
from broker.core.plan import DEFAULT_WIDTH_RANGE, LOADS_RULE
from broker.core.text import truncate
from broker.core.urls import is_same_page
from broker.core.verdict.results import Result, UnknownReason, create_result, create_unknown_result, get_check_key
from broker.errors import BrokerError
from broker.project.state import ProjectState
from broker.rules import DEFAULT_RULES
from broker.session.redirects import is_equivalent_page
from broker.session.session import Session

if TYPE_CHECKING:
    from broker.session.evaluation import Evaluation


class SinglePageSession(Session):
    """A session that fails a page that redirects to a different page.

    Otherwise a valid login page would pass in place of the page that it protects.
    """

    def __init__(self, start_directory: Path) -> None:
        super().__init__(start_directory)
        self.notes: list[str] = []

    async def run_checks(self, project_state: ProjectState) -> "Evaluation":
        evaluation, requested_url = (
            await super().run_checks(project_state),
            project_state.require_plan()["settings"]["app"]["url"],
        )
        redirect_errors: dict[str, str] = {}
        for result in evaluation.results:
            (name, context), final_url = get_check_key(result), result.get("measured", {}).get("url")
            if name != LOADS_RULE or not final_url or is_same_page(urljoin(requested_url, final_url), requested_url):
                continue
            redirect_message = f"the page went on to {truncate(final_url, 200)}"
            if not is_equivalent_page(
                urljoin(requested_url, final_url), requested_url, *_read_page_traits(evaluation.pages.get(context))
            ):
                redirect_errors[context] = (
                    f"{redirect_message}, which is another page. Check that one, or log in with a contract"
                )
            elif (note := f"{redirect_message}, which is what was checked") not in self.notes:
                self.notes.append(note)
        return evaluation._replace(
            results=[_apply_redirect_error(result, redirect_errors) for result in evaluation.results]
        )

    def adjust_reply(self, reply: dict[str, Any]) -> None:
        """Replace the advice about a contract, which a single page does not have, with notes on redirects."""
        reply.pop("attempts_left", None)
        reply.pop("notes", None)
        if self.notes:
            reply["notes"] = self.notes


def _read_page_traits(snapshot: Any) -> tuple[bool, str]:
    """Return whether the page shows a password field, and its `lang` attribute."""
    from broker.page.facts.page import Page

    nodes = Page(snapshot).nodes if snapshot else []
    has_password_field = any(node.attributes.get("type") == "password" and node.box.width for node in nodes)
    return has_password_field, nodes[0].attributes.get("lang", "") if nodes else ""


def _apply_redirect_error(result: Result, redirect_errors: dict[str, str]) -> Result:
    name, context = check = get_check_key(result)
    if context not in redirect_errors:
        return result
    if name != LOADS_RULE:
        return create_unknown_result(check, UnknownReason.NOT_LOADED)
    failure = create_result(check, "fail")
    failure["why"] = redirect_errors[context]
    return failure


@contextmanager
def create_temporary_project(page: str, working_directory: Path) -> Iterator[Path]:
    """Yield a temporary project for `page`: a URL, or a file or directory relative to `working_directory`."""
    with ExitStack() as stack:
        url = page
        if not page.startswith(("http://", "https://")):
            path = (working_directory / page).resolve()
            if not path.exists():
                raise BrokerError(
                    "no_such_file", f"No such file or directory: '{page}'. A URL starts with http:// or https://."
                )
            root = path if path.is_dir() else _find_site_root(path, working_directory.resolve())
            server = StaticServer(root)
            stack.callback(server.close)
            url = f"{server.url}/{'' if path == root else quote(path.relative_to(root).as_posix())}"
        project_directory = Path(stack.enter_context(TemporaryDirectory(prefix="broker-")))
        lines = ["[app]", f"url = {orjson.dumps(url).decode()}", "[states.page]", 'lands = "**"']
        lines += ["[viewports.all]", *(f"{key} = {value}" for key, value in DEFAULT_WIDTH_RANGE.items())]
        lines += ['[[require]]\npack = "integrity"', *(f'[[require]]\nrule = "{rule}"' for rule in DEFAULT_RULES)]
        (project_directory / CONTRACT_FILE).write_text("\n".join(lines), encoding="utf-8")
        yield project_directory


def _find_site_root(page: Path, working_directory: Path) -> Path:
    """Return the highest of the consecutive ancestors with an index.html, as `page` may link to `../style.css`."""
    root = page.parent
    while (root.parent / "index.html").is_file() and root.parent not in (root, working_directory.parent):
        root = root.parent
    return root
