"""Which column of a table, or key of a record, plays which role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self, TypeAlias

from wordknit.errors import SettingsError, suggestion

LIST_SEPARATOR = "|"
GRAPH_FROM_NAMES = (
    "If you have only a list of names, make a graph of them from your text with "
    "`wordknit extract --corpus PATH --names FILE graph.tsv`."
)

_TARGETS = ("label", "tags")
_SURE_HEADERS = 2
_LONGEST_HEADER = 1_000
BOOKKEEPING = re.compile(
    r"|(edge|rel|relation|row)?(id|idx|index|no)|key|pmid|weight|score|confidence|count|url|entity"
    r"|mentions|unnamed\d+|year|date|time(stamp)?|(created|updated)(at)?|annotator|user|split"
    r"|annotationid|leadtime"
)
_ENDING = re.compile(r"(?<=.)(id|index|entity|node|name)$")
# These words often head something else: a citation, a date, or what an opinion is about.
_VAGUE_ENDS = {"source", "target", "start", "end", "from", "to"}
_VAGUE_LABELS = {"type", "target"}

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
    #: Whether a record may lack a role, as a node may lack its name.
    has_gaps: bool = False
    #: The user's own choices, by header and by position.
    chosen: Mapping[str, str] = field(default_factory=dict)
    numbered: Mapping[str, int] = field(default_factory=dict)
    #: Whether the user says that the first row is data, with `header=none`.
    is_headless: bool = False
    #: Whether answers carry the rows' ids, and the user's choice of their column.
    has_ids: bool = field(default=False, compare=False)
    id_column: str | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.headers)

    def __str__(self) -> str:
        return ", ".join(self.headers)

    def choosing(self, columns: Columns) -> Self:
        """Take those of a file's choices that concern these roles."""
        columns = columns or {}
        check_roles(columns)
        given = {role: str(name) for role, name in columns.items() if role in self.headers}
        chosen = {role: name for role, name in given.items() if not name.isdecimal()}
        numbered = {role: int(name) - 1 for role, name in given.items() if name.isdecimal()}
        is_headless = "header" in switched_off(columns)
        return replace(self, chosen=chosen, numbered=numbered, is_headless=is_headless)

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
        return self.has_ids and not name.isdecimal() and plain_header(header) == plain_header(name)

    def id_position(self, header: Sequence[str], width: int) -> int | None:
        if self.id_column and self.id_column.isdecimal():
            return int(self.id_column) - 1 if 0 < int(self.id_column) <= width else None
        return next((at for at, cell in enumerate(header) if self.names_the_id(cell)), None)

    def is_bookkeeping(self, header: str) -> bool:
        """Tell whether a column is known to hold no text."""
        is_label = plain_header(header) in plain_headers(_LABEL["label"])
        return (
            is_label
            or self.names_the_id(header)
            or bool(BOOKKEEPING.fullmatch(plain_header(header)))
        )

    def recognise(self, header: Sequence[str]) -> dict[str, int]:
        """Return the position of each role that `header` names clearly. No column plays two."""
        plain: dict[str, int] = {}
        for place, cell in enumerate(() if self.is_headless else header):
            if len(cell) <= _LONGEST_HEADER:
                plain.setdefault(plain_header(cell), place)
        found: dict[str, int] = {}
        for role in sorted(self.headers, key=lambda role: role not in self.chosen):
            names = [self.chosen[role]] if role in self.chosen else self.headers[role]
            places = [plain[name] for name in plain_headers(tuple(names)) if name in plain]
            free = [place for place in places if place not in found.values()]
            sure = [place for place in free if self.is_sure(role, header[place])]
            if sure or len({stem_of(header[place]) for place in free}) == 1:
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
        if not header:
            spare = [at for at in range(width) if at not in found.values()]
            found |= self.by_elimination((), found, spare) or {}
        is_whole = len(found) == len(self) and all(0 <= at < width for at in found.values())
        return {role: found[role] for role in self.headers} if is_whole else None

    def is_sure(self, role: str, header: str) -> bool:
        """Tell whether a header that fits the role is beyond doubt, as "head_id" is."""
        stems = tuple(self.headers[role][:_SURE_HEADERS])
        return role in self.chosen or plain_header(header).startswith(stems)

    def by_elimination(
        self, header: Sequence[str], placed: Mapping[str, int], spare: Sequence[int]
    ) -> dict[str, int] | None:
        """Give the open roles to the spare columns in order, if nothing else can be meant."""
        unplaced = [role for role in self.headers if role not in placed]
        if len(spare) != len(unplaced) or self.chosen.keys() & unplaced:
            return None
        rest = dict(zip(unplaced, spare, strict=True))
        if not header:  # without one, the order is the manual's
            return rest
        is_order_open = len(rest) > 1 and (not placed or "relation" in rest)
        names = [header[at] for role, at in rest.items() if role in ("text", "label", "relation")]
        is_other = any(BOOKKEEPING.fullmatch(plain_header(name)) for name in names if name)
        return None if is_order_open or is_other else rest

    def rivals(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Return the roles that are named but in doubt, with the other columns that may be it."""
        found = self.positions(header)
        spare = {
            at: plain_header(cell) for at, cell in enumerate(header) if at not in found.values()
        }
        others = [at for at, name in spare.items() if not BOOKKEEPING.fullmatch(name)]
        ends = [at for role, at in found.items() if role in ("head", "tail") and at < len(header)]
        # As in Cytoscape's source,interaction,target.
        is_one_left = "relation" in self.headers.keys() - found and len(others) == 1 < len(ends)
        is_relation_left = is_one_left and found["head"] < others[0] < found["tail"]

        def of_role(role: str, cell: str) -> list[int]:
            twins = [at for at in spare if header[at].lower() == cell.lower()]
            if (
                twins
                or role in self.chosen
                or plain_header(cell) == plain_header(self.headers[role][0])
            ):
                return twins
            if role in ("head", "tail") and plain_header(cell) in _VAGUE_ENDS:
                stems = tuple(plain_header(header[at]) for at in ends)
                before = [at for at in others if at < max(ends) and not spare[at].startswith(stems)]
                ids = [at for at in spare if spare[at] == plain_header(cell) + "id"]
                return ids or ([] if is_relation_left else before)
            if role == "label" and plain_header(cell) in _VAGUE_LABELS:
                return [at for at in others if not spare[at].endswith("id")]
            names = plain_headers(tuple(self.headers[role]))
            fitting = [at for at in spare if spare[at] in names and self.is_sure(role, spare[at])]
            return [at for at in fitting if stem_of(spare[at]) != stem_of(cell)]

        named = {role: header[at] for role, at in found.items() if role not in self.numbered}
        return {role: rivals for role, cell in named.items() if (rivals := of_role(role, cell))}


def switched_off(columns: Columns) -> set[str]:
    """Return the roles that the user says no column plays."""
    return {role for role, name in (columns or {}).items() if str(name).lower() == "none"}


def check_roles(roles: Iterable[str]) -> None:
    for role in roles:
        if role not in ALL_ROLES:
            raise SettingsError(
                f"Unknown column role {role!r}.{suggestion(role, ALL_ROLES, most=1)}\n"
                f"The roles are: {', '.join(ALL_ROLES)}."
            )


def stem_of(header: str) -> str:
    """Return "source" for "Source", "source_id" and "source name"."""
    return _ENDING.sub("", plain_header(header))


def plain_header(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).lower()


@lru_cache(maxsize=1_024)
def plain_headers(names: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(map(plain_header, names)))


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
            "relation", "predicate", "relationship", "rel", "pred", "relation type", "rel type",
            "relationship type", "property", "edge", "edge type", "type", "label", "r", "p",
            "关系", "谓语",
        ),
        "tail": _ending(
            "tail", "object", "obj", "target", "dst", "destination", "to", "end", "entity2",
            "node2", "t", "o", "尾实体", "实体2", "宾语",
        ),
    }
)  # fmt: skip
NAMES = Roles(
    {"id": _ID, "name": ("name", "entity name", "label", "title", "term", "名称")}, has_gaps=True
)
ALIASES = Roles(
    {"id": _ID, "alias": ("alias", "synonym", "aliases", "synonyms", "name", "别名")},
    has_lists=True,
    has_gaps=True,
)
TYPES = Roles(
    {"id": _ID, "type": ("type", "class", "types", "category", "semantic type", "类型", "类别")},
    has_lists=True,
    has_gaps=True,
)
DESCRIPTIONS = Roles(
    {
        "id": _ID,
        "description": (
            "description", "definition", "text", "desc", "def", "gloss", "comment", "abstract",
            "summary", "描述", "定义", "简介",
        ),
    },
    has_gaps=True,
)  # fmt: skip
#: The tables that say more of a graph's ids, by their flag.
LABEL_TABLES = {"names": NAMES, "aliases": ALIASES, "types": TYPES, "descriptions": DESCRIPTIONS}
NAME_LISTS = Roles({"name": (*NAMES.headers["name"], "entity", "实体")})
OVERRIDES = Roles({"name": NAMES.headers["name"], "entity": ("entity", *_ID)})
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
        "type", "types", "topic", "intent", "tag", "tags", "cats", "y",
        "标签", "类别", "关系", "情感",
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
#: Its `spans` are known by their values, or chosen by the user.
CHARACTER_SPANS = Roles(_TEXT | {"spans": ("spans",)})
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
#: What an edge list may say of its ends and its relation.
EDGE_DETAILS = ("head_name", "head_type", "tail_name", "tail_type", "relation_name")
_SCHEMAS = TEXTS, GRAPH, *LABEL_TABLES.values(), PAIRS, ANALOGIES, *EXAMPLE_LAYOUTS, CHARACTER_SPANS
#: The last two are no columns: `header=none`, and the `separator` between an example's labels.
ALL_ROLES = [
    *dict.fromkeys(role for schema in _SCHEMAS for role in schema.headers),
    *(*EDGE_DETAILS, "header", "separator"),
]
