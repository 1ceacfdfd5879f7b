"""The entry point for asking a model a question about a page."""

from dataclasses import dataclass, field

from broker.models import chat_judge, providers
from broker.models.answer import JudgeAnswer
from broker.models.cache import AnswerCache, compute_cache_key
from broker.models.errors import ModelError, ModelErrorReason
from broker.models.images import split_into_tiles
from broker.models.messages import detect_media_type
from broker.models.settings import JudgeSettings
from broker.models.usage import UsageLedger

TIER = "judge"
# Roughly Jev's 32,000-token limit. Longer input is rejected, not truncated: a pass must cover the whole page.
MAX_INPUT_LENGTH = 100_000


@dataclass(frozen=True)
class Judge:
    settings: JudgeSettings
    cache: AnswerCache | None = None
    ledger: UsageLedger = field(default_factory=UsageLedger)

    async def ask_question(self, question: str, text: str, screenshot: bytes | None = None) -> JudgeAnswer:
        """Return the answer to `question`, for which yes means pass.

        Never raises. A cached answer requires no API key, SDK or network.
        """
        sent_screenshot = screenshot if self.settings.pictures else None
        if self.cache is None or self.settings.model is None:
            return await self._ask_model(question, text, sent_screenshot)
        key = compute_cache_key(self.settings.model, question, text, sent_screenshot)
        try:
            return self.cache.get_answer(key) or self.cache.store_if_final(
                key, await self._ask_model(question, text, sent_screenshot)
            )
        except ModelError as error:
            return JudgeAnswer.from_error(error)

    async def _ask_model(self, question: str, text: str, screenshot: bytes | None) -> JudgeAnswer:
        try:
            endpoint = self.settings.resolve_endpoint()
            _check_input_length(question, text)
            images = _prepare_images(screenshot) if screenshot else []
            if endpoint.api != "jev":
                return await chat_judge.classify_page(self.settings, question, text, images, self.ledger, TIER)
            answer: JudgeAnswer = await providers.load_provider("jev").classify_page(
                endpoint, question, text, images, self.ledger, TIER
            )
            return answer
        except ModelError as error:
            return JudgeAnswer.from_error(error)
        except Exception as error:
            return JudgeAnswer(reason=ModelErrorReason.CRASHED, detail=f"The judge crashed ({type(error).__name__}).")


def _check_input_length(question: str, text: str) -> None:
    if len(question) + len(text) > MAX_INPUT_LENGTH:
        raise ModelError(
            ModelErrorReason.BAD_INPUT, f"The judge's input exceeds {MAX_INPUT_LENGTH:,} characters. Narrow 'target'."
        )


def _prepare_images(screenshot: bytes) -> list[bytes]:
    try:
        tiles = split_into_tiles(screenshot)
    except OSError as error:
        raise ModelError(ModelErrorReason.BAD_INPUT, "The screenshot is not a valid PNG or JPEG image.") from error
    for tile in tiles:
        detect_media_type(tile)
    return tiles
