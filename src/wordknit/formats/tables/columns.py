"""Which column of a table, or key of a record, plays which role."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self, TypeAlias

from wordknit.errors import SettingsError, excerpt, suggestion

LIST_SEPARATOR = "|"
GRAPH_FROM_NAMES = (
    "If you have only a list of names, make a graph of them from your text with "
    "`wordknit extract --corpus PATH --names FILE graph.tsv`."
)

_TARGETS = ("label", "tags")
_SURE_HEADERS = 2
_LONGEST_HEADER = 1_000
_BOOKKEEPING = re.compile(r"|id|idx|index|weight|score|confidence|url|entity|mentions|unnamed\d+")

RowId: TypeAlias = str | int | None
Columns: TypeAlias = Mapping[str, str] | None  # the user's choice for a role: a header or a number
Remark: TypeAlias = Callable[[str], None]  # shows a warning


class InputRow(NamedTuple):
    """A row that is to be answered, even if it is blank."""

    number: int  # of its first line
    cells: list[str]  # one for each role
    id: RowId


@dataclass(frozen=True)
class Roles:
    """A table's schema: the roles that its columns must play, such as head, relation and tail."""

    #: Each role in its usual order, with the headers that name it, the surest first.
    headers: Mapping[str, Sequence[str]]
    #: Whether a cell may hold several values, as a JSON list or between bars.
    has_lists: bool = False
    #: The user's own choices, by header and by position.
    chosen: Mapping[str, str] = field(default_factory=dict)
    numbered: Mapping[str, int] = field(default_factory=dict)
    #: Whether answers carry the rows' ids, and the user's choice of their column.
    has_ids: bool = field(default=False, compare=False)
    id_column: str | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.headers)

    def __str__(self) -> str:
        return ", ".join(self.headers)

    def choosing(self, columns: Columns) -> Self:
        """Take the choices that concern this kind of file: one `--columns` serves every file."""
        columns = columns or {}
        for role in columns:
            if role not in ALL_ROLES:
                raise SettingsError(
                    f"Unknown column role {role!r}.{suggestion(role, ALL_ROLES, most=1)}\n"
                    f"The roles are: {', '.join(ALL_ROLES)}."
                )
        given = {role: str(name) for role, name in columns.items() if role in self.headers}
        chosen = {role: name for role, name in given.items() if not name.isdecimal()}
        numbered = {role: int(name) - 1 for role, name in given.items() if name.isdecimal()}
        return replace(self, chosen=chosen, numbered=numbered)

    def with_ids(self, columns: Columns) -> Self:
        name = str((columns or {}).get("id", "")) or None
        if name and name.lower() == "none":
            return self
        return replace(self, has_ids=True, id_column=name)

    def without_labels(self) -> Self:
        headers = {role: names for role, names in self.headers.items() if role not in _TARGETS}
        numbered = {role: at for role, at in self.numbered.items() if role in headers}
        return replace(self, headers=headers, numbered=numbered)

    def names_the_id(self, header: str) -> bool:
        name = self.id_column or "id"
        return self.has_ids and not name.isdecimal() and _plain(header) == _plain(name)

    def id_position(self, header: Sequence[str], width: int) -> int | None:
        if self.id_column and self.id_column.isdecimal():
            return int(self.id_column) - 1 if 0 < int(self.id_column) <= width else None
        return next((at for at, cell in enumerate(header) if self.names_the_id(cell)), None)

    def is_bookkeeping(self, header: str) -> bool:
        """Tell whether a column is known to hold no text."""
        is_label = _plain(header) in _plain_names(_LABEL["label"])
        return is_label or self.names_the_id(header) or bool(_BOOKKEEPING.fullmatch(_plain(header)))

    def id_advice(self, header: Sequence[str]) -> str:
        return Roles({"id": ()}, chosen={"id": self.id_column or "id"}).advice(header)

    def recognise(self, header: Sequence[str]) -> dict[str, int]:
        """Return the position of each role that `header` names clearly. No column plays two."""
        plain: dict[str, int] = {}
        for place, cell in enumerate(header):
            if len(cell) <= _LONGEST_HEADER:
                plain.setdefault(_plain(cell), place)
        found: dict[str, int] = {}
        for role in sorted(self.headers, key=lambda role: role not in self.chosen):
            names = [self.chosen[role]] if role in self.chosen else self.headers[role]
            places = [plain[name] for name in _plain_names(tuple(names)) if name in plain]
            free = [place for place in places if place not in found.values()]
            sure = [place for place in free if self.is_sure(role, header[place])]
            if sure or len(free) == 1:
                found[role] = (sure or free)[0]
        return found

    def are_named_in(self, header: Sequence[str]) -> bool:
        return len(self.recognise(header)) == len(self)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Return what `recognise` does, overruled by the columns that the user chose by number."""
        taken = self.numbered.values()
        found = {role: at for role, at in self.recognise(header).items() if at not in taken}
        return found | dict(self.numbered)

    def columns(self, header: Sequence[str], width: int) -> dict[str, int] | None:
        """Return `positions` in the roles' order, or None if a row of this width lacks one."""
        found = self.positions(header)
        is_whole = len(found) == len(self) and all(0 <= at < width for at in found.values())
        return {role: found[role] for role in self.headers} if is_whole else None

    def is_sure(self, role: str, header: str) -> bool:
        """Tell whether a header that fits the role is beyond doubt, as "head_id" is."""
        stems = tuple(self.headers[role][:_SURE_HEADERS])
        return role in self.chosen or _plain(header).startswith(stems)

    def doubt(self, header: Sequence[str], found: Mapping[str, int]) -> str | None:
        """Word a warning if a synonym beat an unused column: "source" may be a citation."""
        spare = [
            cell
            for at, cell in enumerate(header)
            if at not in found.values() and not _BOOKKEEPING.fullmatch(_plain(cell))
        ]
        doubtful = [
            f"{excerpt(header[at])} as the {role}"
            for role, at in found.items()
            if role not in {**self.chosen, **self.numbered}
            and _plain(header[at]) != _plain(self.headers[role][0])
            and (not self.is_sure(role, header[at]) or self._fits_any(role, spare))
        ]
        if not (spare and doubtful):
            return None
        return (
            f"reading the column {' and '.join(doubtful)}, and leaving out "
            f"{excerpt(', '.join(spare))}. --columns can say otherwise."
        )

    def _fits_any(self, role: str, cells: Sequence[str]) -> bool:
        return not set(_plain_names(tuple(self.headers[role]))).isdisjoint(map(_plain, cells))

    def advice(self, header: Sequence[str]) -> str:
        """Say how to name the columns, for a header that leaves a role open."""
        found = self.recognise(header)
        missing = [role for role in self.headers if role not in found] or list(self.headers)
        wanted = [
            f"{role} ({self.chosen[role]!r})" if role in self.chosen else role for role in missing
        ]
        flags = " ".join(f"--columns {role}=NAME" for role in missing)
        return (
            f"cannot tell which column holds the {', '.join(wanted)}. "
            f"Found: {', '.join(excerpt(cell, 30) for cell in header[:12])}.\n"
            f"Say which with {flags}, where NAME is a header or a column's number from 1."
        )


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).lower()


@lru_cache(maxsize=1_024)
def _plain_names(names: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(map(_plain, names)))


def _ending(*names: str) -> list[str]:
    """Return the names alone, then as in "source_id" and "head name"."""
    return [name + ending for ending in ("", "id", "entity", "node", "name") for name in names]


_ID = ("id", "entity", "entity id", "key", "identifier", "qid", "uri", "code", "编号", "实体")

GRAPH = Roles(
    {
        "head": _ending(
            "head", "subject", "subj", "source", "src", "from", "start", "entity1", "node1", "h",
            "s", "头实体", "实体1", "主语",
        ),
        "relation": _ending(
            "relation", "predicate", "relationship", "rel", "pred", "relation type", "property",
            "edge", "edge type", "type", "label", "r", "p", "关系", "谓语",
        ),
        "tail": _ending(
            "tail", "object", "obj", "target", "dst", "destination", "to", "end", "entity2",
            "node2", "t", "o", "尾实体", "实体2", "宾语",
        ),
    }
)  # fmt: skip
NAMES = Roles({"id": _ID, "name": ("name", "label", "title", "term", "entity name", "名称")})
ALIASES = Roles(
    {"id": _ID, "alias": ("alias", "synonym", "aliases", "synonyms", "name", "别名")},
    has_lists=True,
)
TYPES = Roles(
    {"id": _ID, "type": ("type", "class", "types", "category", "semantic type", "类型", "类别")},
    has_lists=True,
)
DESCRIPTIONS = Roles(
    {
        "id": _ID,
        "description": (
            "description", "definition", "text", "desc", "def", "gloss", "comment", "abstract",
            "summary", "描述", "定义", "简介",
        ),
    }
)  # fmt: skip
#: The tables that say more of a graph's ids, by their flag.
LABEL_TABLES = {"names": NAMES, "aliases": ALIASES, "types": TYPES, "descriptions": DESCRIPTIONS}
NAME_LISTS = Roles({"name": (*NAMES.headers["name"], "entity", "实体")})
ID_LISTS = Roles({"id": (*_ID, *NAMES.headers["name"])})
TEXTS = Roles(
    {
        "text": (
            "text", "content", "contents", "body", "document", "sentence", "paragraph", "abstract",
            "article", "文本", "正文", "内容",
        )
    }
)  # fmt: skip
QUERIES = Roles({"text": ("query", "word", "term", "name", "entity", *TEXTS.headers["text"])})
_WORDS = {
    f"word{n}": (f"word{n}", f"word {letter}", f"w{n}", f"term{n}", letter, ordinal)
    for n, letter, ordinal in zip(
        "1234", "abcd", ["first", "second", "third", "fourth"], strict=True
    )
}
PAIRS = Roles(
    {
        "word1": _WORDS["word1"],
        "word2": _WORDS["word2"],
        "score": (
            "human (mean)", "simlex999", "score", "similarity", "sim", "relatedness", "rating",
            "gold", "human", "mean", "分数", "相似度",
        ),
    }
)  # fmt: skip
ANALOGIES = Roles(_WORDS)
_TEXT = {
    "text": (
        *TEXTS.headers["text"], "sent", "review", "tweet", "message", "token", "tokens",
        "句子", "评论",
    )
}  # fmt: skip
_LABEL = {
    "label": (
        "label", "class", "labels", "gold label", "category", "relation", "target", "sentiment",
        "type", "types", "topic", "intent", "tag", "tags", "y", "标签", "类别", "关系", "情感",
    )
}  # fmt: skip
_SIDES = {
    "head": ("head", "subject", "h", "subj", "e1"),
    "tail": ("tail", "object", "t", "obj", "e2"),
}


def _of_each_side(**parts: Sequence[str]) -> dict[str, Sequence[str]]:
    return {
        f"{side}_{part}": [f"{name} {ending}" for name in names for ending in endings]
        for side, names in _SIDES.items()
        for part, endings in parts.items()
    }


def _with_ids_or_not(
    ids: Mapping[str, Sequence[str]], *spans: Mapping[str, Sequence[str]]
) -> list[Roles]:
    return [Roles({**_TEXT, **span, **more, **_LABEL}) for span in spans for more in (ids, {})]


_TWO_TEXTS = ("text", "sentence", "question", "sent", "句子", "文本")
TEXT_PAIRS = Roles(
    {
        "text": (*(stem + n for n in ("1", "a", "") for stem in _TWO_TEXTS), "premise", "query"),
        "text2": (*(stem + n for n in "2b" for stem in _TWO_TEXTS), "hypothesis", "text pair"),
    }
    | _LABEL
)
TAGGED_WORDS = Roles(
    {
        "tokens": ("token", "word", "tokens", "words", "form", "text", "sentence"),
        "tags": ("tag", "ner", "tags", "ner tags", "ner tag", "labels", "label"),
    }
)
PLAIN_EXAMPLES = Roles(_TEXT | _LABEL)
#: The first that a file has all the roles of tells its kind of task.
EXAMPLE_LAYOUTS = [
    *_with_ids_or_not(
        _of_each_side(entity=["id", "entity"]),
        _of_each_side(start=["start"], end=["end"]),
        {side: (*_SIDES[side], f"entity{n}", f"实体{n}") for n, side in enumerate(_SIDES, 1)},
    ),
    TAGGED_WORDS,
    *_with_ids_or_not(
        {"entity": ("entity", "entity id", "qid")},
        {"start": ("start", "begin"), "end": ("end", "stop")},
        {"mention": ("mention", "span")},
    ),
    TEXT_PAIRS,
    Roles({"text": ("question", "query"), "text2": ("answer", "passage", *_TEXT["text"])} | _LABEL),
    PLAIN_EXAMPLES,
]
ALL_ROLES = list(
    dict.fromkeys(
        role
        for kind in (TEXTS, GRAPH, *LABEL_TABLES.values(), PAIRS, ANALOGIES, *EXAMPLE_LAYOUTS)
        for role in kind.headers
    )
)
