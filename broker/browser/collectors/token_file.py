from broker.browser.page_load import PageLoad
from broker.core.verdict.results import UnknownReason
from broker.page.facts.design import TokenFile
from broker.page.facts.request import IndeterminateError

MAX_TOKEN_FILE_BYTES = 2_000_000


async def collect_token_file(page_load: PageLoad, request: TokenFile) -> str:
    def create_error(problem: str) -> IndeterminateError:
        return IndeterminateError(UnknownReason.NO_TOKENS, f"{request.path} {problem}")

    project_directory = page_load.app.project_directory.resolve()
    path = (project_directory / request.path).resolve()
    if not path.is_relative_to(project_directory):
        raise create_error("is outside the project")
    try:
        if not path.is_file():
            raise create_error("does not exist")
        if path.stat().st_size > MAX_TOKEN_FILE_BYTES:
            raise create_error(f"is larger than {MAX_TOKEN_FILE_BYTES:,} bytes, which is the limit")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise create_error(f"is not UTF-8 (byte {error.start}). Save it as UTF-8") from error
    except OSError as error:
        raise create_error(f"cannot be read: {error.strerror}") from error
