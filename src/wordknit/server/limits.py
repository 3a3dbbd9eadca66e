"""How much the service takes on. docs/service.md states these, and so does GET /project."""

from typing import NamedTuple


class Limits(NamedTuple):
    body_bytes: int = 1_048_576
    text_characters: int = 20_000
    batch_characters: int = 100_000
    query_characters: int = 1_000  # of a word, an id or a name
    batch: int = 128
    top: int = 1_000
    requests: int = 128  # under way or waiting
    stall_seconds: float = 30  # to send a whole body, and to take each piece of an answer


LIMITS = Limits()
