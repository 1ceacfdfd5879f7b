from dataclasses import dataclass, field

from broker.errors import BrokerError
from broker.models.messages import Advisor
from broker.models.settings import ModelSettings
from broker.models.structured import resolve_chat_endpoint


@dataclass(frozen=True)
class Options:
    model: ModelSettings = field(default_factory=ModelSettings)
    """The model for the executor and persona tiers. If unset, the audit only measures."""
    cheap_model: ModelSettings | None = None
    """The model for the scout and summary tiers."""
    advisor: Advisor | None = None
    pages: int = 5
    steps: int = 10
    allow_mutations: bool = False

    @property
    def effective_cheap_model(self) -> ModelSettings:
        return self.cheap_model or self.model

    def validate_models(self) -> None:
        """Raise `BrokerError` for invalid model settings, before any page load or paid request."""
        if self.model.model is None:
            if self.cheap_model or self.advisor:
                raise BrokerError("no_model", "--cheap-model and --advisor require --model.")
            return
        resolve_chat_endpoint(self.model, self.advisor)
        resolve_chat_endpoint(self.effective_cheap_model)
