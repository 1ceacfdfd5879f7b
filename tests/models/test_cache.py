import asyncio
import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image

from broker.models.answer import decide_outcome
from broker.models.cache import AnswerCache
from broker.models.judge import Judge
from tests.models.provider_server import JEV, ROUTED_JEV, build_error_response, build_jev_choice, build_jev_reply

PASS_REPLY = build_jev_choice(0.9, 0.1)


def ask_judge(settings, cache_directory, question="Is it clear?", text="Welcome", screenshot=None):
    return asyncio.run(Judge(settings, AnswerCache(cache_directory)).ask_question(question, text, screenshot))


@pytest.mark.parametrize(
    "first",
    [build_jev_choice(0.1, 0.9), build_jev_choice(0.5, 0.5), build_jev_reply({"type": "refusal"}), build_jev_reply({})],
)
def test_repeated_question_returns_cached_answer(provider, tmp_path, first):
    provider.queue_replies(first, PASS_REPLY)
    answer = ask_judge(provider.build_settings(JEV), tmp_path)
    assert ask_judge(provider.build_settings(JEV), tmp_path) == answer
    assert decide_outcome(answer).outcome != "pass"
    assert len(provider.requests) == 1


def test_transient_error_is_not_cached_and_cache_hit_needs_no_key(provider, tmp_path, monkeypatch):
    monkeypatch.delenv("OWN_KEY", raising=False)
    provider.queue_replies(build_error_response(503), PASS_REPLY)
    assert ask_judge(provider.build_settings(JEV), tmp_path).reason == "server_error"
    assert decide_outcome(ask_judge(provider.build_settings(JEV), tmp_path)).outcome == "pass"
    assert decide_outcome(ask_judge(provider.build_settings(JEV, key_env="OWN_KEY"), tmp_path)).outcome == "pass"


def test_cache_key_covers_question_text_screenshot_and_model(provider, tmp_path):
    provider.respond = lambda request: PASS_REPLY
    settings = provider.build_settings(JEV, pictures=True)
    Image.new("RGB", (4, 4)).save(screenshot := BytesIO(), "PNG")
    for change in ({}, {"question": "Is it short?"}, {"text": "Hello"}, {"screenshot": screenshot.getvalue()}):
        ask_judge(settings, tmp_path, **change)
    ask_judge(provider.build_settings(ROUTED_JEV), tmp_path)
    assert len(provider.requests) == 5
    assert not any("Welcome" in path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "detail"), [('{"version": 2}', "has format 2"), ("", "damaged"), ('{"version": 1}', "damaged")]
)
def test_corrupt_cache_entry_sends_no_new_request(provider, tmp_path, content, detail):
    provider.queue_replies(build_jev_choice(0.1, 0.9), PASS_REPLY)
    ask_judge(provider.build_settings(JEV), tmp_path)
    next(tmp_path.glob("*.json")).write_text(content)
    answer = ask_judge(provider.build_settings(JEV), tmp_path)
    assert (answer.reason, len(provider.requests)) == ("store_fault", 1)
    assert detail in answer.detail


def test_a_bom_and_crlf_from_a_checkout_change_nothing(provider, tmp_path):
    provider.queue_replies(PASS_REPLY)
    answer = ask_judge(provider.build_settings(JEV), tmp_path)
    path = next(tmp_path.glob("*.json"))
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert ask_judge(provider.build_settings(JEV), tmp_path) == answer


def test_cache_write_error_discards_answer(provider, tmp_path):
    (tmp_path / ".lock").mkdir()
    provider.queue_replies(PASS_REPLY)
    assert ask_judge(provider.build_settings(JEV), tmp_path).reason == "store_fault"


CONCURRENT_WRITER_SCRIPT = """
import pathlib, sys
from broker.models.answer import JudgeAnswer
from broker.models.cache import AnswerCache
cache, answer = AnswerCache(pathlib.Path(sys.argv[1])), JudgeAnswer(reason="refusal", judge=sys.argv[2])
print(flush=True)
input()
print([cache.store_if_final(str(key), answer).judge for key in range(100)])
"""


def test_concurrent_processes_get_same_cached_answers(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [
        subprocess.Popen([sys.executable, "-c", CONCURRENT_WRITER_SCRIPT, tmp_path, name], **pipes) for name in "ab"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    first_output, second_output = (process.communicate()[0] for process in processes)
    assert first_output == second_output != ""
