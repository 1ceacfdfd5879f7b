"""Which values count as secrets. All secrets are fake."""

import json
from urllib.parse import quote

import pytest

from broker.project.contract.resolve import resolve_contract
from broker.project.secrets import collect_command_secrets, collect_secrets
from tests.support import build_contract_toml, write_file_tree

DOTENV = """# comment
export API_KEY="FAKE quoted 1" # trailing
DATABASE_URL=postgres://shop:FAKE%40db2@localhost/shop
HOOK=https://hooks.test/services/FAKE0123456789abcdefgh
JWT_SECRET: FAKE-yaml-3
APP_NAME=Acme Storefront
TOKEN_TTL=86400000
DB_PASSWORD=postgres
"""
PLAN = resolve_contract(
    build_contract_toml(
        [{"rule": "fits"}], {"home": {"storage": "login.json"}}, app={"url": "http://localhost:{port}", "start": "true"}
    ).encode()
)


@pytest.mark.parametrize("path", [".env", "app/.env.local", "app/services/api/.env"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dotenv_credentials_are_secrets_and_settings_are_not(tmp_path, path, encoding):
    files = {
        path: DOTENV.replace("\n", "\r\n").encode(encoding),
        ".git/HEAD": "",
        "app/.env.example": "A_KEY=your-key-1",
    }
    secrets = collect_secrets(write_file_tree(tmp_path, files) / "app", PLAN)
    assert secrets >= {"FAKE quoted 1", "FAKE@db2", "FAKE0123456789abcdefgh", "FAKE-yaml-3"}
    assert secrets.isdisjoint({"Acme Storefront", "86400000", "postgres", "your-key-1"})
    assert collect_command_secrets(tmp_path / "app", PLAN) >= {"Acme Storefront", "postgres"}


def test_tokens_in_nested_and_url_encoded_json_are_secrets(tmp_path):
    nested = json.dumps({"auth": json.dumps({"accessToken": "FAKE-nested-1", "plan": "Premium membership"})})
    state = {
        "cookies": [{"name": "a", "value": quote(json.dumps(["FAKE0123456789abcdefgh"]))}],
        "origins": [{"origin": "http://localhost", "localStorage": [{"name": "b", "value": nested}]}],
    }
    secrets = collect_secrets(write_file_tree(tmp_path, {"login.json": json.dumps(state)}), PLAN)
    assert secrets >= {"FAKE-nested-1", "FAKE0123456789abcdefgh"}
    assert "Premium membership" not in secrets
