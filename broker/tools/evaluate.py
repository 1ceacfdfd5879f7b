from broker.core.verdict.views import VerdictReply
from broker.session.reply import build_verdict_reply
from broker.session.session import Session
from broker.tools.arguments import ToolArguments


async def handle_evaluate(session: Session, args: ToolArguments) -> VerdictReply:
    return build_verdict_reply(session.project, *await session.evaluate_project(), args.view)


async def handle_status(session: Session, args: ToolArguments) -> VerdictReply:
    return build_verdict_reply(session.project, *session.get_status(), args.view)
