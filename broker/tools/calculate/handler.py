from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from broker.core.validation import format_validation_error
from broker.errors import BrokerError
from broker.session.session import Session
from broker.tools import calculate as calculators
from broker.tools.arguments import ToolArguments


class CalculateArguments(ToolArguments):
    model_config = ConfigDict(extra="allow")

    kind: str | None = Field(None, description="Leave out to list the kinds and their inputs, which go beside it.")


async def handle_calculate(session: Session, args: CalculateArguments) -> dict[str, Any]:
    inputs = args.model_extra or {}
    if args.kind is None:
        if inputs:
            raise BrokerError("bad_arguments", f"args: 'kind' is missing. Kinds: {', '.join(calculators.CALCULATORS)}.")
        return {kind: list(model.model_fields) for kind, (model, *_) in calculators.CALCULATORS.items()}
    try:
        return calculators.run_calculator(args.kind, inputs)
    except ValidationError as error:
        raise BrokerError(
            "bad_arguments", format_validation_error(error, calculators.CALCULATORS[args.kind][0], "args")
        ) from error
