"""Build the verdict reply that all interfaces share."""

from broker.core.plan import is_external_server
from broker.core.verdict.readiness import Verdict
from broker.core.verdict.views import VerdictReply, View, render_verdict
from broker.project.attempts import get_remaining_attempts
from broker.project.project import Project
from broker.project.state import ProjectState
from broker.project.storage.notes import CONCURRENT_WRITES

BARE_URL_NOTE = "app.url has no app.start: the page may not reflect these files, so only a new evaluation is valid"
_APP_WRITE_ADVICE = "if the app writes it, add it to .gitignore and, if it is committed, run `git rm --cached` on it"


def build_verdict_reply(project: Project, project_state: ProjectState, verdict: Verdict, view: View) -> VerdictReply:
    reply = render_verdict(verdict, view)
    if project_state.plan and "failed" in reply:
        reply["attempts_left"] = get_remaining_attempts(project, project_state.plan)
    blocked_requests = {
        request for result in verdict.results for request in result.get("measured", {}).get("blocked", ())
    }
    notes = [
        f"blocked {request}: mock it, or list it in app.allow or app.block" for request in sorted(blocked_requests)[:3]
    ]
    if project_state.plan and is_external_server(project_state.plan["settings"]["app"]):
        notes.append(BARE_URL_NOTE)
    revision, written_paths = project.journal.get_value(CONCURRENT_WRITES) if verdict.stale else ("", [])
    if written_paths and revision == project_state.revision.digest:
        notes.append(f"written during the run: {', '.join(written_paths)}; {_APP_WRITE_ADVICE}")
    if notes:
        reply["notes"] = notes
    return reply
