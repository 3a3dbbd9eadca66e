"""The bodies of requests. Their fields are named after the commands' arguments and flags."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wordknit.entities.completion import GAPS
from wordknit.server.limits import LIMITS

Table: TypeAlias = Literal["words", "entities"]

_Text = Annotated[str, Field(max_length=LIMITS.text_characters)]
_Query = Annotated[str, Field(max_length=LIMITS.query_characters)]
_Top = Annotated[int, Field(ge=1, le=LIMITS.top, description="How many to list.")]
_Pair = Annotated[list[_Text], Field(min_length=2, max_length=2)]
_Triple = Annotated[list[_Query | None], Field(min_length=3, max_length=3)]
_BATCH = Field(max_length=LIMITS.batch, fail_fast=True)


def _example(**body: Any) -> ConfigDict:
    # A misspelt field would otherwise be passed over in silence.
    return ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [body]})


class Similar(BaseModel):
    model_config = _example(query="guitar", top=5)

    query: _Query | None = Field(None, description="A word, or an entity's id, name or alias.")
    queries: Annotated[list[_Query], _BATCH] | None = None
    among: Table | None = Field(None, alias="in", description="By default, words if it is one.")
    source: Table | None = Field(None, alias="from", description="What the query is.")
    top: _Top = 10

    @property
    def crosses_tables(self) -> bool:
        return bool(self.among and self.source and self.among != self.source)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.query is None) == (self.queries is None):
            raise ValueError('Give either "query" or "queries"')
        if self.queries is not None and self.crosses_tables:
            raise ValueError('With "queries", "from" and "in" must be the same')
        return self


class Complete(BaseModel):
    """Of head, relation and tail, one is "?", null or left out."""

    model_config = _example(head="Bob Dylan", relation="born in", tail="?")

    head: _Query | None = None
    relation: _Query | None = None
    tail: _Query | None = None
    triples: Annotated[list[_Triple], _BATCH] | None = None
    top: _Top = 10

    @model_validator(mode="after")
    def _check(self) -> Self:
        single = [self.head, self.relation, self.tail]
        if (single == [None] * 3) == (self.triples is None):
            raise ValueError('Give either "head", "relation" and "tail", or "triples"')
        for at, triple in enumerate([single] if self.triples is None else self.triples):
            if (gaps := sum(part in GAPS for part in triple)) != 1:
                place = "" if self.triples is None else f"triples[{at}]: "
                raise ValueError(
                    f'{place}Exactly one of head, relation and tail must be "?", not {gaps}'
                )
        return self


class Link(BaseModel):
    model_config = _example(text="Bob Dylan was born in Duluth")

    text: _Text | None = None
    texts: Annotated[list[_Text], _BATCH] | None = None

    def all_texts(self) -> list[str]:
        return [self.text] if self.text is not None else self.texts or []

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_texts(self.text, self.texts)
        return self


class Encode(Link):
    tokens: bool = Field(True, description="false leaves out the token vectors, which are large.")


class Predict(BaseModel):
    model_config = _example(task="relations", text="[[Bob Dylan]] was born in [[Duluth]]")

    task: _Query
    text: _Text | None = None
    text2: _Text | None = Field(None, description="The other text of a pair.")
    texts: Annotated[list[_Text | _Pair], _BATCH] | None = None
    explain: bool = Field(True, description="Score the answer without each entity, at a pass each.")

    def all_texts(self) -> list[str | tuple[str, str]]:
        if self.text is not None:
            return [self.text if self.text2 is None else (self.text, self.text2)]
        return [own if isinstance(own, str) else (own[0], own[1]) for own in self.texts or []]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_texts(self.text, self.texts)
        if self.text is None and self.text2 is not None:
            raise ValueError('"text2" goes with "text". In "texts", a pair is a list of two')
        return self


def _check_texts(text: str | None, texts: list[Any] | None) -> None:
    if (text is None) == (texts is None):
        raise ValueError('Give either "text" or "texts"')
    characters = sum(len(own if isinstance(own, str) else "".join(own)) for own in texts or [])
    if characters > LIMITS.batch_characters:
        raise ValueError(
            f"The texts have {characters:,} characters in all, and a request may have "
            f"{LIMITS.batch_characters:,}. Send them in several"
        )
