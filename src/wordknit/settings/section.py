"""What every section of settings shares: validation, and errors that name the setting."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from wordknit.errors import SettingsError, suggestion

DEFAULT_SEED = 0


def _listed(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    names = [name.strip() for name in given.split(",") if name.strip()]
    return [] if given.strip().lower() == "none" else names


#: A list, or as text, names between commas or "none".
Names: TypeAlias = Annotated[list[str] | None, BeforeValidator(_listed)]


class Section(BaseModel):
    """The settings that share one prefix, such as `words.`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    section: ClassVar[str]

    @classmethod
    def names(cls) -> list[str]:
        return [f"{cls.section}.{name}" for name in cls.model_fields]

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Numbers may be given as text, as they are on a command line."""
        for name in values:
            if name not in cls.model_fields:
                full_name = f"{cls.section}.{name}"
                raise SettingsError(
                    f"Unknown setting {full_name!r}.{suggestion(full_name, cls.names(), most=1)}\n"
                    f"The {cls.section} settings are: {', '.join(cls.model_fields)}."
                )
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            reason = problem["msg"].replace("Input should", "It should")
            raise SettingsError(
                f"{cls.section}.{name} cannot be {values[name]!r}. {reason}."
            ) from None

    def given(self) -> dict[str, Any]:
        """Return the settings that were set, those that equal their default too."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def check_keeps(self, used: Mapping[str, Any], names: Iterable[str]) -> None:
        """Refuse an update that would change what the trained model is."""
        asked = self.given()
        for name in names:
            if asked.get(name, used[name]) != used[name]:
                raise SettingsError(
                    f"{self.section}.{name} is {used[name]} in the trained model, so an update "
                    f"cannot make it {asked[name]}.\nLeave it out, or train anew without --update."
                )


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise SettingsError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    return int(seed)
