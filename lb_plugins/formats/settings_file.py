"""Reads a YAML file that a user typed into a pydantic model, naming the key of any mistake."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

from lb_plugins.errors import InputError

MOST_BYTES = 1_000_000

Number = Annotated[
    float, BeforeValidator(lambda text: text.replace(",", ".") if isinstance(text, str) else text)
]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Section(BaseModel):
    """Keys may be in any letter case. One with no value counts as left out, and an unknown one is refused."""

    model_config = ConfigDict(allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(typed, dict):
            raise ValueError(f"expected keys such as `{known[0]}: …`")
        plain = {key.strip().lower().replace(" ", "_").replace("-", "_"): key for key in typed}
        for key in plain.keys() - known:
            raise ValueError(f"there is no key {plain[key]!r}. The keys are {', '.join(known)}")
        if len(plain) < len(typed):
            raise ValueError("a key is there twice")
        return {
            key: typed[as_typed]
            for key, as_typed in plain.items()
            if typed[as_typed] not in ("", "null", "~")
        }


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, so that 1:30, 007 and `no` reach the model as they were typed."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is there twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


Model = TypeVar("Model", bound=Section)


def read_settings(path: Path, model: type[Model]) -> Model:
    if not path.is_file():
        raise InputError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}. Give a YAML file."
        )
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB for a YAML file of settings.")
    try:
        typed = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". Indent with spaces" * ("\\t" in str(error.problem))
        raise InputError(f"{path}, line {line}: {error.problem}{hint}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as that.") from error
    except RecursionError as error:
        raise InputError(f"{path} has brackets within brackets without end. Close them.") from error
    return validated(model, typed or {}, str(path))


def validated(model: type[Model], content: Any, where: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(
            f"{part + 1}" if isinstance(part, int) else part for part in first["loc"] if part != "[key]"
        )
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "too_long":
            cause = f"give at most {first['ctx']['max_length']}, not {len(first['input'])}"
        elif first["type"] == "too_short":
            cause = f"give at least {first['ctx']['min_length']}, not {len(first['input'])}"
        elif first["type"] not in ("value_error", "missing"):
            cause += f", not {first['input']!r:.60}"
        raise InputError(": ".join(filter(None, [where, key, cause[0].lower() + cause[1:]])) + ".") from error
