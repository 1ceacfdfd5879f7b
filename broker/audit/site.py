"""The audited site's browser source and screenshots."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from hashlib import sha256
from pathlib import Path
from urllib.parse import urljoin

from broker.audit.network_policy import NetworkPolicy
from broker.browser.chromium.request_filter import FilteredBrowserPool
from broker.browser.source import BrowserSource
from broker.core.files import CONTRACT_FILE
from broker.core.plan import Context, Plan
from broker.core.redaction import SecretRedactor, set_redactor
from broker.page.crawl.links import escape_url
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.screenshot import Screenshot
from broker.page.scheduler import Observation
from broker.project.contract.resolve import resolve_contract
from broker.project.secrets import collect_secrets, list_public_words
from broker.session.single_page import create_temporary_project

_CROP_MARGIN_PX = 24
_VIEWPORTS = {
    "phone": {"width": 320, "height": 568, "mobile": False},
    "desktop": {"width": 1280, "height": 720, "mobile": False},
}


class AuditSite:
    def __init__(self, plan: Plan, allow_mutations: bool) -> None:
        self._plan = plan
        self.url: str = plan["settings"]["app"]["url"]
        self.url_origin = urljoin(self.url, "/").removesuffix("/")
        self.network_policy = NetworkPolicy(self.url, allow_mutations)
        self.source = BrowserSource()
        self.source.pool = FilteredBrowserPool(self.network_policy.check_request, block_websockets=not allow_mutations)
        self.screenshots: dict[str, bytes] = {}

    def open_page(self, url: str, viewport: str) -> AbstractAsyncContextManager[Observation]:
        state = self._plan["states"]["page"] | {"path": escape_url(url)}
        return self.source.observe_context(Context(viewport, state, _VIEWPORTS[viewport]))

    def store_screenshot(self, jpeg: bytes) -> str:
        name = f"pictures/{sha256(jpeg).hexdigest()[:12]}.jpg"
        self.screenshots[name] = jpeg
        return name

    def capture_element(self, node: Node) -> FactTask[str]:
        """Store a screenshot of `node` and return its path, or "" if it cannot be captured."""
        try:
            return self.store_screenshot(
                (yield from Screenshot(node=node.index, margin=_CROP_MARGIN_PX, format="jpeg")).content
            )
        except IndeterminateError:
            return ""


@asynccontextmanager
async def open_site(location: str, base_directory: Path, allow_mutations: bool) -> AsyncIterator[AuditSite]:
    """Open `location`: a URL, or a file or directory relative to `base_directory`."""
    with create_temporary_project(location, base_directory) as project_directory:
        plan = resolve_contract((project_directory / CONTRACT_FILE).read_bytes())
        plan["settings"]["app"]["block"] = ["**"]  # Third-party requests, such as analytics, have no mocks in an audit.
        set_redactor(SecretRedactor(collect_secrets(base_directory, plan), list_public_words(plan)))
        site = AuditSite(plan, allow_mutations)
        try:
            await site.source.prepare_app(project_directory, plan, revision="")
            yield site
        finally:
            await site.source.close()
