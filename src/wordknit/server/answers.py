"""The shapes of answers, for the OpenAPI schema.

Checking every number of an answer would be slow, so only the tests hold answers against these.
"""

from typing import Literal

from pydantic import BaseModel, Field

from wordknit.examples import Kind


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, for people. The wording may change.")


class Health(BaseModel):
    status: Literal["ok"]


class Contents(BaseModel):
    parts: list[str]
    tasks: dict[str, Kind] = Field(description="The kind of each task, by its name.")
    limits: dict[str, float]
    version: str = Field(description="Of wordknit.")


class Neighbour(BaseModel):
    key: str
    name: str
    score: float = Field(description="The cosine.")


class Neighbours(BaseModel):
    query: str
    similar: list[Neighbour] | None = Field(description="null for an unknown query.")


class Completion(BaseModel):
    key: str
    name: str
    score: float = Field(description="The model's own; higher is better.")
    known: bool = Field(description="Whether the graph has the triple.")


class Completions(BaseModel):
    triple: list[str | None]
    completions: list[Completion] | None = Field(description="null if a part is unknown.")


class _Span(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Excluded.")


class Mention(_Span):
    entity: str
    name: str
    score: float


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
