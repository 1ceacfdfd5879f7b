import subprocess
import sys

import pytest
from pydantic import ValidationError

from broker.models.settings import JudgeSettings


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"model": "jev"}, "provider:name"),
        ({"model": "openai: "}, "provider:name"),
        ({"model": "antropic:claude"}, "Did you mean 'anthropic'"),
        ({"model": "openai:x", "base_url": "localhost:8080"}, "http or https"),
        ({"model": "openai:x", "base_url": "http://me:secret@localhost"}, "key_env"),
        ({"model": "openai:x", "key_env": "sk-secret"}, "not the key itself"),
        ({"model": "openai:x", "timeout": 0}, "greater than 0"),
        ({"model": "openai:x", "key": "secret"}, "Extra inputs"),
        ({"base_url": "http://localhost"}, "need a model"),
    ],
)
def test_invalid_settings_error_omits_secrets(table, message):
    with pytest.raises(ValidationError, match=message) as caught:
        JudgeSettings(**table)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "variable", "api", "url"),
    [
        ("typesafe:jev-1.16.0", "TYPESAFE_API_KEY", "jev", "https://api.typesafe.ai"),
        ("openrouter:~typesafe/jev-latest", "OPENROUTER_API_KEY", "jev", "https://openrouter.ai/api"),
        ("openrouter:qwen/qwen3:free", "OPENROUTER_API_KEY", "chat_completions", "https://openrouter.ai/api/v1"),
        ("anthropic:claude-haiku-4-5", "ANTHROPIC_API_KEY", "messages", "https://api.anthropic.com"),
    ],
)
def test_a_name_resolves_to_its_provider(monkeypatch, model, variable, api, url):
    monkeypatch.setenv(variable, " secret\n")
    monkeypatch.setenv(variable.replace("API_KEY", "BASE_URL"), "http://127.0.0.1")
    endpoint = JudgeSettings(model=model).resolve_endpoint()
    assert (endpoint.api, endpoint.base_url, endpoint.key) == (api, url, "secret")
    assert "secret" not in repr(endpoint)


def test_sdks_are_imported_lazily():
    script = """
import sys
import broker.models.judge, broker.models.fix_writer, broker.harness.pairwise, broker.harness.calibration
print(sorted({"anthropic", "openai", "typesafe_sdk", "genai_prices", "httpx2"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
