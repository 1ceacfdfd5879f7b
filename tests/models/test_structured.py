import asyncio
import json

import pytest
from pydantic import BaseModel

from broker.errors import BrokerError
from broker.models.errors import ModelError
from broker.models.messages import Advisor, ChatTurn
from broker.models.structured import request_structured_output
from broker.models.usage import ModelUsage, UsageLedger
from tests.models.provider_server import (
    ADVISOR_CALL,
    CLAUDE,
    GPT,
    JEV,
    build_advisor_result,
    build_anthropic_message,
    build_completion,
    build_iteration,
)

ADVISOR = Advisor(model="anthropic:claude-opus-5")


class Interest(BaseModel):
    score: int


def request_rating(settings, ledger=None, **options):
    coroutine = request_structured_output(
        settings, Interest, instructions="Rate.", text="Hi", ledger=ledger or UsageLedger(), tier="scout", **options
    )
    return asyncio.run(coroutine)


@pytest.mark.parametrize(("model", "reply"), [(CLAUDE, build_anthropic_message), (GPT, build_completion)])
def test_history_precedes_new_turn_and_its_image(provider, model, reply):
    provider.queue_replies(reply('```json\n{"score": 4}\n```'))
    history = [ChatTurn("user", "Hello"), ChatTurn("assistant", '{"score": 2}')]
    assert request_rating(provider.build_settings(model), images=[b"\xff\xd8"], history=history).value.score == 4
    sent = provider.requests[0].body["messages"]
    assert [turn["role"] for turn in sent[-3:]] == ["user", "assistant", "user"]
    assert "image/jpeg" in json.dumps(sent[-1])


@pytest.mark.parametrize(
    "content",
    [{"type": "advisor_result", "text": "Say 5."}, {"type": "advisor_redacted_result", "encrypted_content": "abc"}],
)
def test_paused_turn_resumes_and_advisor_usage_is_recorded_separately(provider, content):
    reasoning_block = {"type": "text", "text": "Let me ask."}
    paused = build_anthropic_message(stop_reason="pause_turn", before=[reasoning_block, ADVISOR_CALL])
    parts = [build_iteration(2000, 400, advisor="claude-opus-5"), build_iteration(3000, 200)]
    provider.queue_replies(
        paused, build_anthropic_message({"score": 5}, before=[build_advisor_result(content)], iterations=parts)
    )
    ledger = UsageLedger()
    assert request_rating(provider.build_settings(CLAUDE), ledger, advisor=ADVISOR).value.score == 5
    assert provider.requests[1].body["messages"][-1] == {"role": "assistant", "content": paused["content"]}
    for request in provider.requests:
        assert "advisor-tool-2026-03-01" in request.headers["anthropic-beta"]
        assert request.body["tools"] == [
            {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5", "max_uses": 1, "max_tokens": 2048}
        ]
    assert ledger.tiers == {
        "scout": ModelUsage(calls=2, input_tokens=4000, output_tokens=300, usd=0.0055),
        "advisor": ModelUsage(calls=1, input_tokens=2000, output_tokens=400, usd=0.02),
    }


def test_an_advisor_that_fails_does_not_lose_the_answer(provider):
    failed = build_advisor_result({"type": "advisor_tool_result_error", "error_code": "overloaded"})
    provider.queue_replies(
        build_anthropic_message({"score": 3}, before=[{"type": "text", "text": "Let me ask."}, ADVISOR_CALL, failed])
    )
    assert request_rating(provider.build_settings(CLAUDE), advisor=ADVISOR).value.score == 3


def test_the_advisor_is_off_by_default(provider):
    provider.queue_replies(build_anthropic_message({"score": 3}))
    request_rating(provider.build_settings(CLAUDE))
    assert "tools" not in provider.requests[0].body


@pytest.mark.parametrize(
    ("ledger", "reason", "requests"), [(UsageLedger(), "timeout", 6), (UsageLedger(0.002), "budget", 2)]
)
def test_repeated_pauses_stop_at_pause_limit_or_budget(provider, ledger, reason, requests):
    provider.respond = lambda request: build_anthropic_message(stop_reason="pause_turn", before=[ADVISOR_CALL])
    with pytest.raises(ModelError) as caught:
        request_rating(provider.build_settings(CLAUDE), ledger, advisor=ADVISOR)
    assert (caught.value.reason, len(provider.requests)) == (reason, requests)


def test_malformed_reply_from_unpriced_model_counts_toward_token_budget(provider):
    provider.queue_replies(build_completion("No idea.", model="home-made"))
    ledger = UsageLedger(max_tokens=1000)
    for expected in ("does not match", "budget of 1,000 tokens"):
        with pytest.raises(ModelError, match=expected):
            request_rating(provider.build_settings(GPT), ledger)
    assert ledger.total == ModelUsage(calls=1, input_tokens=1000, output_tokens=100, unpriced_calls=1)


@pytest.mark.parametrize(("model", "options"), [(JEV, {}), (GPT, {"advisor": ADVISOR})])
def test_unsupported_model_is_rejected(provider, model, options):
    with pytest.raises(BrokerError) as caught:
        request_rating(provider.build_settings(model), **options)
    assert (caught.value.code, provider.requests) == ("wrong_model", [])
