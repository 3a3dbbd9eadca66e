"""The headers of Neo4j's, KGX's and PrimeKG's tables, and of any edge list that names its ends."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from wordknit.formats.tables.columns import (
    EDGE_DETAILS,
    GRAPH,
    Columns,
    Roles,
    plain_header,
    stem_of,
    switched_off,
)

NODE_ROLES = ("id", "name", "alias", "type", "description")

#: The columns for each role. In each row, the first that is filled counts.
Places: TypeAlias = dict[str, list[int]]


class Export(NamedTuple):
    name: str  # as `inspect` shows it; empty where other kinds of table have such headers too
    needs: Sequence[str]  # patterns, each of which some header must match
    headers: Mapping[str, Sequence[str]]  # for each role, the patterns of its headers
    type_separator: str = "|"
    alias_separator: str = "|"
    is_escaped: bool = (
        False  # with an apostrophe before what a spreadsheet would take for a formula
    )


_GROUP = r"(\(.*\))?(\{.*\})?"  # as in movieId:ID(Movie){label:Movie}
_TYPED = r"(:[\w\[\]]+)?" + _GROUP  # as in name:string, or name:ID
_NAMES = ["name" + _TYPED, "title" + _TYPED, "名称" + _TYPED]
_NODE = {
    "id": ["id"],
    "name": _NAMES,
    "alias": ["(alias(es)?|synonyms?|别名)" + _TYPED],
    "description": ["description" + _TYPED, "definition" + _TYPED],
}
_START, _END, _ID = ".*:start_id" + _GROUP, ".*:end_id" + _GROUP, ".*:(?-i:ID)" + _GROUP
_APOC, _IMPORT = "Neo4j's APOC export", "Neo4j's import file"
# With `useTypes`, APOC writes "_id:id" and "_labels:label".
_APOC_CSV = _NODE | {"id": ["_id(:id)?"], "type": ["_labels(:label)?"]}
_APOC_EDGE = "_start(:id)?", "_type(:label)?", "_end(:id)?"


def _edge(head: str, relation: str, tail: str) -> dict[str, list[str]]:
    return {"head": head.split(), "relation": relation.split(), "tail": tail.split()}


#: A header has the first layout whose needs it meets.
EXPORTS = [
    Export(_APOC, _APOC_EDGE[::2], _APOC_CSV | _edge(*_APOC_EDGE), ":"),
    Export(_APOC, ["_id(:id)?", "_labels(:label)?"], _APOC_CSV, ":"),
    # In its JSON, nested keys are joined by full stops here, and "properties" is left out.
    Export(_APOC, [r"start\.id", r"end\.id"], _edge(r"start\.id", "label", r"end\.id")),
    Export(_APOC, ["id", "type", "labels|properties"], _NODE | {"type": ["labels"]}),
    Export(_IMPORT, [_START, _END], _edge(_START, ".*:type", _END)),
    Export(_IMPORT, [_ID], _NODE | {"id": [_ID], "type": [".*:label"]}, ";", ";"),
    Export(
        "PrimeKG's layout",
        ["x_(index|id|name)", "y_(index|id|name)", "(display_)?relation"],
        _edge("x_index x_id x_name", "relation display_relation", "y_index y_id y_name"),
    ),
    Export(
        "PrimeKG's layout",
        ["node_index", "node_name"],
        {"id": ["node_index"], "name": ["node_name"], "type": ["node_type"]},
    ),
    Export(
        "the table of `suggest`",
        ["probability", "head_name", "relation_name", "tail_name", "head", "relation", "tail"],
        _edge("head", "relation", "tail"),
        is_escaped=True,
    ),
    # KGX's edges may have a `relation` too, which is only the source's word for the predicate.
    Export(
        "",
        ["subject", "predicate|edge_label", "object"],
        _edge("subject", "predicate edge_label", "object") | {"negated": ["negated"]},
    ),
]
_EDGE_LIST = Export("", [], {})  # whose columns the table reader finds
_NODE_LIST = Export(
    "",
    ["id", "name|title|label|category|type|kind"],
    _NODE | {"name": [*_NAMES, "label"], "type": ["category", "type", "kind"]},
)
_NAME_ENDINGS = ("name", "title", "名称")
_TYPE_ENDINGS = ("type", "types", "category", "kind", "class", "labels", "类型", "类别")


class ExportLayout(NamedTuple):
    export: Export
    keys: Sequence[str]
    places: Places
    chosen: Places  # the user's own, with no place for a column that is not there

    @property
    def is_neo4j(self) -> bool:
        return self.export.name in (_APOC, _IMPORT)

    def header_of(self, role: str) -> str:
        return self.keys[self.places[role][0]] if role in self.places else ""


def graph_roles(columns: Columns) -> Roles:
    """With `relation=none`, a graph's table needs only the ends of its edges."""
    off = switched_off(columns) & {"relation"}
    headers = {role: names for role, names in GRAPH.headers.items() if role not in off}
    return Roles(headers).choosing(columns)


def layout_of(keys: Sequence[str], columns: Columns) -> ExportLayout | None:
    """Return None for a header that names neither edges nor nodes beyond doubt."""
    if not (found := next(_fitting(keys, graph_roles(columns)), None)):
        return None
    (export, places), off = found, switched_off(columns)
    own = [*GRAPH.headers, *EDGE_DETAILS] if "head" in places else []
    own += NODE_ROLES if "id" in places else ()
    chosen = {
        role: list((Roles({role: ()}).choosing(columns).columns(keys, len(keys)) or {}).values())
        for role in own
        if role in (columns or {}) and role not in off
    }
    places = {role: at for role, at in places.items() if role in (*own, "negated")} | chosen
    # A label that the user says is a type is no name.
    taken = {at for role in chosen.keys() - GRAPH.headers.keys() - {"id"} for at in chosen[role]}
    places = {
        role: chosen.get(role, [at for at in some if at not in taken or role in GRAPH.headers])
        for role, some in (_details(keys, places) | places).items()
        if role not in off
    }
    return ExportLayout(export, keys, {role: at for role, at in places.items() if at}, chosen)


def _fitting(keys: Sequence[str], roles: Roles) -> Iterator[tuple[Export, Places]]:
    has_ends = roles.recognise(keys).keys() >= {"head", "tail"} or roles.chosen or roles.numbered
    for export in [*EXPORTS, _EDGE_LIST, *([] if has_ends else [_NODE_LIST])]:
        if export is _EDGE_LIST:
            if (found := roles.columns(keys, len(keys))) and not roles.rivals(keys):
                yield export, {role: [at] for role, at in found.items()}
        elif all(_matching(keys, [pattern]) for pattern in export.needs):
            places = {role: _matching(keys, some) for role, some in export.headers.items()}
            ids = {role: at[:1] for role, at in places.items() if role in ("id", *GRAPH.headers)}
            yield export, {role: at for role, at in (places | ids).items() if at}


def _matching(keys: Sequence[str], patterns: Sequence[str]) -> list[int]:
    return [
        at
        for pattern in patterns
        for at, key in enumerate(keys)
        if re.fullmatch(pattern, key.strip(), re.IGNORECASE)
    ]


def _details(keys: Sequence[str], places: Places) -> Places:
    """Find `x_name` and `x_type` beside `x_id`. A label is a name, unless there is another."""
    plain, details = list(map(plain_header, keys)), Places()
    # A bare `source` is a name if `target` is there too. Alone, it is more likely a citation.
    stems = [stem_of(keys[places[end][0]]) for end in ("head", "tail") if places.get(end)]
    bare = [plain.index(stem) for stem in stems] if set(stems) <= set(plain) else []
    for role in filter(places.get, GRAPH.headers):
        stem = stem_of(keys[own := places[role][0]])
        names, labels, types = (
            [at for ending in endings for at, key in enumerate(plain) if key == stem + ending]
            for endings in (_NAME_ENDINGS, ["label"], _TYPE_ENDINGS)
        )
        unmarked = [at for at in bare if plain[at] == stem and plain[own].endswith("id")]
        details[f"{role}_name"] = [at for at in names or labels or unmarked if at != own]
        details[f"{role}_type"] = types or (labels if names else [])
    return {role: details[role] for role in EDGE_DETAILS if details.get(role)}
