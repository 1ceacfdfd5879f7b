"""On-disk cache of model answers, one file per key. The first stored answer is never replaced."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.errors import NewerFormatError, check_format_version
from broker.models.answer import JudgeAnswer
from broker.models.errors import ModelError, ModelErrorReason

FORMAT_VERSION = 1
CachedModel = TypeVar("CachedModel", bound=BaseModel)


class _CacheHeader(BaseModel):
    version: int


class _CacheEntry(_CacheHeader):
    answer: dict[str, Any]


def compute_cache_key(model: str, question: str, text: str, screenshot: bytes | None) -> str:
    """Return the cache key. It excludes `base_url`, so a local model can change port and still hit the cache."""
    screenshot_hash = sha256(screenshot).hexdigest() if screenshot else None
    return sha256(json.dumps([model, question, text, screenshot_hash]).encode()).hexdigest()


class AnswerCache:
    """A cache keyed by hash, which stores no page content.

    Cache errors raise `ModelError`, because treating them as misses would resample the answer.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @classmethod
    def for_project(cls, project_directory: Path) -> Self:
        return cls(project_directory / STATE_DIRECTORY / "answers")

    def get_answer(self, key: str) -> JudgeAnswer | None:
        return self.read_entry(key, JudgeAnswer)

    def read_entry(self, key: str, model_class: type[CachedModel]) -> CachedModel | None:
        path = self._get_entry_path(key)
        try:
            stored = path.read_text(encoding="utf-8-sig")
            check_format_version(path.name, _CacheHeader.model_validate_json(stored).version, FORMAT_VERSION)
            return model_class.model_validate(_CacheEntry.model_validate_json(stored).answer)
        except FileNotFoundError:
            return None
        except NewerFormatError as error:
            raise ModelError(ModelErrorReason.STORE_FAULT, error.message) from error
        except OSError as error:
            raise ModelError(
                ModelErrorReason.STORE_FAULT, f"The stored answers cannot be read: {error.strerror}."
            ) from error
        except ValueError as error:
            raise ModelError(ModelErrorReason.STORE_FAULT, f"The stored answer {path.name} is damaged.") from error

    def store_if_final(self, key: str, answer: JudgeAnswer) -> JudgeAnswer:
        """Return the cached answer for `key`, even from another process; else `answer`, stored if it is final."""
        return self.store_if_absent(key, answer) if answer.is_final else self.get_answer(key) or answer

    def store_if_absent(self, key: str, answer: CachedModel) -> CachedModel:
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            with FileLock(self._directory / ".lock"):
                if existing := self.read_entry(key, type(answer)):
                    return existing
                serialized = answer.model_dump(mode="json", exclude_defaults=True)
                entry = _CacheEntry(version=FORMAT_VERSION, answer=serialized).model_dump_json(indent=2)
                write_atomically(self._get_entry_path(key), f"{entry}\n".encode())
        except OSError as error:
            raise ModelError(ModelErrorReason.STORE_FAULT, f"The answer cannot be stored: {error.strerror}.") from error
        return answer

    def _get_entry_path(self, key: str) -> Path:
        return self._directory / f"{key}.json"
