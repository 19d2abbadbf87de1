"""The shape of a language model, and which shapes the guide can run."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, Field, PositiveInt, ValidationError, model_validator

from backtalk.errors import BacktalkError


class DamagedError(BacktalkError):
    """One of a model's files cannot be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"The guide's file {path} is missing or damaged.")
        self.path = path


def _rope(name: str) -> list[AliasPath]:
    return [AliasPath("rope_scaling", name), AliasPath("rope_parameters", name)]


class Config(BaseModel):
    """The part of config.json that decides the arithmetic. A value that does not fit is not supported."""

    model_type: Literal["llama", "qwen2"]
    hidden_act: Literal["silu"] = "silu"
    use_sliding_window: Literal[False] = False
    quantization_config: None = None
    rope_type: Literal["default"] = Field(
        "default", validation_alias=AliasChoices(*_rope("rope_type"), *_rope("type"))
    )
    rope_theta: float = Field(10_000, validation_alias=AliasChoices(*_rope("rope_theta"), "rope_theta"))
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    head_dim: int = Field(gt=0, multiple_of=16)

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        if heads := given.get("num_attention_heads"):
            return {"num_key_value_heads": heads, "head_dim": given.get("hidden_size", 0) // heads} | given
        return given

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(json.loads(path.read_bytes()))
        except ValidationError as error:
            fault = error.errors()[0]
            value = "missing" if fault["type"] == "missing" else repr(fault["input"])
            raise BacktalkError(
                f"The guide runs plain Llama and Qwen2 models, and not one whose "
                f"{'.'.join(map(str, fault['loc']))} is {value}."
            ) from None
        except (OSError, ValueError, TypeError, AttributeError):
            raise DamagedError(path) from None
