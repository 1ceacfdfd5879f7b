from pathlib import Path

import click

from broker.cli.stdin import detach_stdin
from broker.core.imports import import_attribute


@click.command()
@click.pass_obj
def mcp(start_directory: Path) -> None:
    """Serve the tools to an agent over MCP, on stdin and stdout."""
    import asyncio
    from contextlib import suppress

    from broker.agents.worktrees import describe_worktree_mismatch, record_worktree
    from broker.browser.source import BrowserSource
    from broker.server.event_loop import run_in_session
    from broker.server.serialized_session import SerializedSession

    record_worktree("mcp", start_directory)
    source = BrowserSource()
    session = SerializedSession(start_directory, source)

    async def run_server() -> None:
        # Start the browser while the MCP SDK is imported. The first tool call reports any startup error.
        with suppress(Exception):
            if session.read_project_state().plan:
                source.pool.start_browser()
        serve = await asyncio.to_thread(import_attribute, "broker.server.mcp:serve_mcp")
        import_attribute("broker.session.evaluation:evaluate_plan")
        await serve(session, detach_stdin(), lambda: describe_worktree_mismatch("mcp", start_directory))

    run_in_session(session, run_server)
