"""A multiple-choice question, as drafted and as asked."""

from pydantic import BaseModel, ConfigDict


class Question(BaseModel):
    """Texts may hold `code` between backticks; they hold no other markup."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    text: str
    options: list[str]
    key: int
    """The index of the true option."""
    explanation: str
