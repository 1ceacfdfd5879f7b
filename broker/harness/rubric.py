"""Grading criteria, locked by hash before a comparison runs."""

import json
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, Field

from broker.errors import BrokerError, NewerFormatError, check_format_version

FORMAT_VERSION = 1


class Rubric(BaseModel, frozen=True, extra="forbid"):
    criteria: dict[str, str] = Field(min_length=1, description="Each criterion's name, and what does well on it.")

    @property
    def digest(self) -> str:
        """The SHA-256 of `criteria`. It is order-sensitive, because the grader reads them in order."""
        return sha256(json.dumps(self.criteria).encode()).hexdigest()


class _RubricLock(BaseModel):
    version: int
    sha256: str = ""


def lock_rubric(rubric: Rubric, lock_path: Path) -> str:
    """Create `lock_path` on first use and return the rubric's hash. Raise `BrokerError` if it has changed."""
    try:
        if not lock_path.exists():
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            with lock_path.open("x", encoding="utf-8") as file:
                file.write(_RubricLock(version=FORMAT_VERSION, sha256=rubric.digest).model_dump_json() + "\n")
        locked = _RubricLock.model_validate_json(lock_path.read_text(encoding="utf-8-sig"))
        check_format_version(lock_path.name, locked.version, FORMAT_VERSION)
    except OSError as error:
        raise BrokerError("rubric_lock", f"{lock_path.name} cannot be used: {error.strerror}.") from error
    except ValueError as error:
        raise BrokerError("rubric_lock", f"{lock_path.name} is not a rubric lock.") from error
    except NewerFormatError as error:
        raise BrokerError("rubric_lock", error.message) from error
    if locked.sha256 != rubric.digest:
        raise BrokerError(
            "rubric_changed", f"The rubric does not match the hash in {lock_path.name}. A new rubric needs a new lock."
        )
    return locked.sha256
