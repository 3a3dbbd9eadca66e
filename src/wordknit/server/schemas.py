"""The bodies of requests and responses. Their fields are named as in the commands."""

from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wordknit.entities.prediction.completion import GAPS
from wordknit.examples import Kind


class Limits(NamedTuple):
    """How much the service takes on. The manual states these, and so does GET /project."""

    body_bytes: int = 1_048_576
    text_characters: int = 20_000
    batch_characters: int = 100_000
    query_characters: int = 1_000  # of a word, an id or a name
    batch: int = 128
    top: int = 1_000
    requests: int = 128  # under way or waiting
    stall_seconds: float = 30  # to send a whole body, and to take each piece of an answer


LIMITS = Limits()

Table: TypeAlias = Literal["words", "entities"]

_Text = Annotated[str, Field(max_length=LIMITS.text_characters)]
_Query = Annotated[str, Field(max_length=LIMITS.query_characters)]
_Top = Annotated[int, Field(ge=1, le=LIMITS.top, description="How many to list.")]
_Pair = Annotated[list[_Text], Field(min_length=2, max_length=2)]
_Triple = Annotated[list[_Query | None], Field(min_length=3, max_length=3)]
_BATCH = Field(max_length=LIMITS.batch, fail_fast=True)
_Types = Annotated[
    list[_Query] | None,
    Field(
        max_length=LIMITS.batch,
        description="Keep the entities of these types, or at or below these entities.",
    ),
]


class _Request(BaseModel):
    # A misspelt field would otherwise be passed over in silence.
    model_config = ConfigDict(extra="forbid", strict=True)


class Similar(_Request):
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


class Complete(_Request):
    """Of head, relation and tail, one is "?", null or left out. With all three, it is scored."""

    head: _Query | None = None
    relation: _Query | None = None
    tail: _Query | None = None
    triples: Annotated[list[_Triple], _BATCH] | None = None
    top: _Top = 10
    new: bool = Field(False, description="true leaves out the triples that are known.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        single = [self.head, self.relation, self.tail]
        if (single == [None] * 3) == (self.triples is None):
            raise ValueError('Give either "head", "relation" and "tail", or "triples"')
        for at, triple in enumerate([single] if self.triples is None else self.triples):
            if (gaps := sum(part in GAPS for part in triple)) > 1:
                prefix = "" if self.triples is None else f"triples[{at}]: "
                raise ValueError(
                    f'{prefix}At most one of head, relation and tail can be "?", not {gaps}'
                )
        return self


class Suggest(_Request):
    relation: _Query | None = Field(None, description="An id or a name. By default, all of them.")
    top: _Top = 20


class _Texts(_Request):
    text: _Text | None = None
    texts: Annotated[list[_Text], _BATCH] | None = None

    def all_texts(self) -> list[str]:
        return [self.text] if self.text is not None else self.texts or []

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_texts(self.text, self.texts)
        return self


class Link(_Texts):
    types: _Types = None


class Encode(_Texts):
    tokens: bool = Field(True, description="false leaves out the token vectors, which are large.")


class Lookup(_Request):
    term: _Query | None = Field(None, description="A name, perhaps misspelt or worded otherwise.")
    terms: Annotated[list[_Query], _BATCH] | None = None
    top: _Top = 5
    types: _Types = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.term is None) == (self.terms is None):
            raise ValueError('Give either "term" or "terms"')
        return self


class Predict(_Request):
    task: _Query
    text: _Text | None = None
    text2: _Text | None = Field(None, description="The other text of a pair.")
    texts: Annotated[list[_Text | _Pair], _BATCH] | None = None
    explain: bool = Field(True, description="Score the answer without each entity, at a pass each.")

    def all_texts(self) -> list[str | tuple[str, str]]:
        if self.text is not None:
            return [self.text if self.text2 is None else (self.text, self.text2)]
        return [text if isinstance(text, str) else (text[0], text[1]) for text in self.texts or []]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_texts(self.text, self.texts)
        if self.text is None and self.text2 is not None:
            raise ValueError('"text2" goes with "text". In "texts", a pair is a list of two')
        return self


def _check_texts(text: str | None, texts: list[Any] | None) -> None:
    if (text is None) == (texts is None):
        raise ValueError('Give either "text" or "texts"')
    characters = sum(len(item if isinstance(item, str) else "".join(item)) for item in texts or [])
    if characters > LIMITS.batch_characters:
        raise ValueError(
            f"The texts have {characters:,} characters in all, and a request may have "
            f"{LIMITS.batch_characters:,}. Send them in several"
        )


# The responses only declare the OpenAPI schema. Validating every number of one would be slow.


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, for people. The wording may change.")


class Health(BaseModel):
    status: Literal["ok"]


class Contents(BaseModel):
    parts: list[str]
    tasks: dict[str, Kind] = Field(description="The kind of each task, by its name.")
    relations: list[str] = Field(description="The names of the graph's first 1,000.")
    examples: dict[str, list[dict[str, Any]]] = Field(
        description="Bodies to try, for each POST route that this server can answer."
    )
    limits: dict[str, float]
    version: str = Field(description="Of wordknit.")


class Neighbour(BaseModel):
    key: str
    name: str
    score: float = Field(description="The cosine.")


class Neighbours(BaseModel):
    query: str
    similar: list[Neighbour] | None = Field(description="null for an unknown query.")


class Match(BaseModel):
    key: str
    name: str
    score: float = Field(description="The probability that the term means this entity.")


class Matches(BaseModel):
    term: str
    matches: list[Match] = Field(description="Empty if nothing matches.")


class Reason(BaseModel):
    text: str
    triples: list[list[str]] = Field(description="The facts that it rests on, as ids.")
    confidence: float | None = Field(description="Of its rule; null for one from text.")


class _Explained(BaseModel):
    probability: float = Field(description="Of triples this likely, the share that the graph has.")
    reasons: list[Reason]


class Completion(_Explained):
    key: str
    name: str
    score: float = Field(description="The model's own; higher is better.")
    known: bool = Field(description="Whether the graph has the triple.")


class Completions(BaseModel):
    triple: list[str | None]
    completions: list[Completion] | None = Field(description="null if a part is unknown.")


class Suggestion(_Explained):
    head: str
    relation: str
    tail: str
    head_name: str
    relation_name: str
    tail_name: str


class _Span(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Excluded.")


class Mention(_Span):
    entity: str
    name: str
    score: float
    types: list[str] = Field(description="The entity's. A type that is an entity has its id here.")


class Linked(BaseModel):
    text: str
    mentions: list[Mention]


class Encoded(Linked):
    pieces: list[str] = Field(description="The subwords, without [CLS] and [SEP].")
    spans: list[tuple[int, int]] = Field(description="Of each piece.")
    tokens: list[list[float]] = Field(default_factory=list, description="One for each piece.")
    entities: list[list[float]] = Field(description="One for each mention.")
    sentence: list[float]


class TaggedSpan(_Span):
    label: str
    score: float


class UsedEntity(_Span):
    entity: str
    name: str
    in_second: bool = Field(description="Of a pair's texts.")
    score_without: float | None = Field(description="Of the answer, with this entity hidden.")


class Prediction(BaseModel):
    text: str = Field(description="Without its [[marks]]. Spans count in this.")
    label: str | None = Field(description="The likeliest; null in tagging.")
    score: float
    labels: list[str] = Field(description="All that are given; in tagging, one for each word.")
    scores: dict[str, float]
    spans: list[TaggedSpan]
    entities: list[UsedEntity]
    doubtful: list[UsedEntity] = Field(description="Also used, with less weight.")
