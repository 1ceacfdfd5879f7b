"""Find a project's secrets: in states, stored logins, the environment and dotenv files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path
from urllib.parse import unquote

import orjson

from broker.core.plan import Plan, has_app_commands, list_login_files, list_state_tables
from broker.core.redaction import MIN_DISTINCTIVE_LENGTH
from broker.core.repository import find_repository_root

VARIABLE_PATTERN = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_MIN_STORED_TOKEN_LENGTH = 12
"""Shorter stored values are treated as settings, such as `dark`, which the page may display."""
_MAX_DOTENV_BYTES = 1_000_000
_DOTENV_SEARCH_DEPTH = 2
_DOTENV_NAME = re.compile(r"\.env(?:rc|[._-].*)?|.+\.env|\.dev\.vars.*", re.IGNORECASE)
_TEMPLATE_NAME = re.compile(r"example|sample|template|\.dist$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"secret|token|passw|passphrase|credential|api_?key|[_-]key|jwt|(?<![a-z])(?:pass|pw|salt|key|auth)$|_pwd$",
    re.IGNORECASE,
)
_SETTING_NAME = re.compile(
    r"public|publishable|(?:url|uri|host|file|path|dir|name|type|length|ttl|timeout|tokens|header|expires_?(?:in|at))$",
    re.IGNORECASE,
)
_DEFAULT_PASSWORDS = frozenset({"password", "postgres", "changeme", "undefined", "disabled"})
_URL_CREDENTIALS = re.compile(r"://([^\s/:@]*)(?::([^\s/]*))?@")
_NAMED_PARAMETER = re.compile(r"(?:^|[?&;\s])([\w.-]+)=([^&;\s]+)")
_TOKEN = re.compile(r"(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}", re.ASCII)


def find_variable_names(value: object) -> list[str]:
    return [name for escaped, name in VARIABLE_PATTERN.findall(orjson.dumps(value).decode()) if not escaped]


def is_dotenv_file(path: Path) -> bool:
    """Return whether `path` is named like a dotenv file. A template, such as `.env.example`, is not one."""
    return bool(_DOTENV_NAME.fullmatch(path.name)) and not _TEMPLATE_NAME.search(path.name)


def collect_secrets(project_directory: Path, plan: Plan | None) -> set[str]:
    secrets = {secret for name, value in os.environ.items() for secret in _extract_secrets(name, value)}
    for name, value in _read_dotenv_variables(project_directory, plan):
        secrets.update(_extract_secrets(name, value), () if "PUBLIC" in name else _find_tokens(value))
    if plan is None:
        return secrets
    secrets.update(os.environ.get(name, "") for name in find_variable_names(list_state_tables(plan)))
    secrets.update(_extract_secrets("", plan["settings"]["app"].get("url", "")))
    for path in set(list_login_files(plan)):
        secrets.update(_read_stored_tokens(project_directory / path))
    # A value that a `text` rule spells out is in the contract, so it is public.
    text_params = [requirement["params"] for requirement in plan["require"].values() if requirement["rule"] == "text"]
    phrases = " ".join(params.get(key, "") for params in text_params for key in ("present", "absent")).lower()
    return {
        secret
        for secret in secrets
        if not (secret.lower() in phrases and re.search(rf"(?<!\w){re.escape(secret.lower())}(?!\w)", phrases))
    }


def collect_command_secrets(project_directory: Path, plan: Plan) -> set[str]:
    """Return further values to mask in a command's output. On a page, they could be ordinary text."""
    dotenv_variables = _read_dotenv_variables(project_directory, plan)
    return {
        *(value for _, value in dotenv_variables if len(value) >= MIN_DISTINCTIVE_LENGTH and "://" not in value),
        *(secret for variable in (*os.environ.items(), *dotenv_variables) for secret in _find_credentials(*variable)),
    }


def list_public_words(plan: Plan | None) -> set[str]:
    """Return the lower-case words of the names and requirements in `plan`, which replies quote."""
    if plan is None:
        return set()
    params = [requirement["params"] for requirement in plan["require"].values()]
    text = orjson.dumps([*plan["states"], *plan["viewports"], *plan["require"], params]).decode().lower()
    return {*re.findall(r"[^\W_]+", text), *re.findall(r"[\w-]+", text)}


def _extract_secrets(name: str, value: str) -> Iterator[str]:
    """Yield the credentials in a variable, except short words, short numbers and default passwords."""
    for secret in _find_credentials(name, value):
        is_ordinary = len(secret) < MIN_DISTINCTIVE_LENGTH and re.fullmatch("[A-Za-z]+|[0-9]+", secret)
        if not is_ordinary and secret.lower() not in _DEFAULT_PASSWORDS:
            yield secret


def _find_credentials(name: str, value: str) -> Iterator[str]:
    if _is_secret_name(name):
        yield value
    for user, password in _URL_CREDENTIALS.findall(value):
        yield from (password, unquote(password)) if password else _find_tokens(user)
    for parameter, argument in _NAMED_PARAMETER.findall(value):
        if _is_secret_name(parameter):
            yield from (argument, unquote(argument))


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _SETTING_NAME.search(name)


def _find_tokens(value: str) -> Iterator[str]:
    """Yield the parts of `value` that look random, such as the last segment of a webhook URL."""
    for part in re.findall(r"[\w+=-]+", value):
        if _TOKEN.fullmatch(part) and max(map(len, re.split("[-_]", part))) >= _MIN_STORED_TOKEN_LENGTH:
            yield part


def _read_stored_tokens(path: Path) -> list[str]:
    """Return the tokens in the storage state at `path`. The page load reports a file that is invalid."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        state = orjson.loads(path.read_text(encoding="utf-8-sig"))
        entries = [
            *state.get("cookies", ()),
            *(item for origin in state.get("origins", ()) for item in origin["localStorage"]),
        ]
        values = [entry["value"] for entry in entries if len(entry["value"]) >= _MIN_STORED_TOKEN_LENGTH]
        return [token for value in values for token in _extract_stored_tokens(value)]
    return []


def _extract_stored_tokens(value: str) -> Iterable[str]:
    structure = _parse_json_container(value) or _parse_json_container(unquote(value))
    return {value, unquote(value)} if structure is None else _find_json_secrets("", structure)


def _find_json_secrets(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _find_json_secrets(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _find_json_secrets(name, item)
    elif isinstance(value, str) and (nested := _parse_json_container(value)):
        yield from _find_json_secrets(name, nested)
    elif isinstance(value, str):
        yield from (*_extract_secrets(name, value), *_find_tokens(value))


def _parse_json_container(text: str) -> object:
    with suppress(ValueError):
        if isinstance(value := orjson.loads(text), dict | list):
            return value
    return None


def _read_dotenv_variables(project_directory: Path, plan: Plan | None) -> list[tuple[str, str]]:
    depth = _DOTENV_SEARCH_DEPTH if plan and has_app_commands(plan["settings"]["app"]) else 0
    root = find_repository_root(project_directory) or project_directory
    ancestors = [ancestor for ancestor in project_directory.parents if ancestor.is_relative_to(root)]
    paths = [
        *_find_dotenv_files(project_directory, depth),
        *(path for ancestor in ancestors for path in _find_dotenv_files(ancestor, 0)),
    ]
    return [variable for path in paths for variable in _parse_dotenv(path)]


def _find_dotenv_files(directory: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if _DOTENV_NAME.fullmatch(entry.name) and is_dotenv_file(Path(entry)) and entry.is_file():
                yield Path(entry)
            elif depth and entry.is_dir() and not entry.name.startswith((".", "node_modules")):
                yield from _find_dotenv_files(Path(entry), depth - 1)


def _parse_dotenv(path: Path) -> list[tuple[str, str]]:
    import webencodings
    from dotenv.parser import parse_stream

    try:
        with path.open("rb") as file:
            text, _ = webencodings.decode(file.read(_MAX_DOTENV_BYTES), "utf-8")
    except OSError:
        return []
    variables = []
    for binding in parse_stream(StringIO(text, newline=None)):
        # Other dotenv parsers accept lines that this one rejects, such as `KEY: value` or an unclosed quote.
        if binding.error:
            variables += re.findall(r"(\w+)\s*[=:]\s*[\"']?(.*[^\s\"'])", binding.original.string)
        elif binding.key and binding.value:
            variables.append((binding.key, binding.value))
    return variables
