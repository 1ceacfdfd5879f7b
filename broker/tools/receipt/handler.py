from broker.session.session import Session
from broker.tools.arguments import ToolArguments
from broker.tools.receipt.summary import ReceiptReply, build_receipt_reply


async def handle_receipt(session: Session, args: ToolArguments) -> ReceiptReply:
    return build_receipt_reply(session.project, *session.get_last_verdict(), args.view)
