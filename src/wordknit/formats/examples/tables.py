"""Examples in CSV and TSV, whose header tells the kind of task."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from wordknit.errors import InputError
from wordknit.examples import Kind
from wordknit.formats.examples.fields import (
    BLANK,
    Placed,
    are_tagged,
    example_of,
    is_blank,
    without_labels,
)
from wordknit.formats.examples.positions import (
    Fields,
    check_labels_are_last,
    with_labels_last,
    without_header,
    without_total,
)
from wordknit.formats.tables.cells import items_of
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, TEXT_PAIRS, Roles, RowId
from wordknit.formats.tables.delimited import MOST_TITLE_ROWS, Row, find_dialect, usual_width
from wordknit.formats.tables.reader import every_row, sample_of, table_rows


def read_rows(
    lines: list[str], path: Path, layouts: list[Roles], asked: Kind | None
) -> Iterator[Placed]:
    """`asked` is the kind of a file to predict. It needs no labels, and its blank rows count."""
    ids: dict[int, RowId] = {}
    blank: Fields = []

    def read(roles: Roles) -> Fields:
        """Set blank rows aside, since they tell nothing of the layout."""
        if asked:
            every = list(every_row(iter(lines), path, roles))
            ids.clear()
            ids.update((row.number, row.id) for row in every)
            blank[:] = [(row.number, {"text": ""}) for row in every if not any(row.cells)]
            rows = [(row.number, row.cells) for row in every if any(row.cells)]
        else:
            rows = list(table_rows(iter(lines), path, roles))
        return [(number, dict(zip(roles.headers, cells, strict=True))) for number, cells in rows]

    filled = _fields(read, lines, path, layouts, asked)
    for number, fields in sorted(filled + blank, key=lambda row: row[0]):
        if asked:
            fields.pop("label", None)
        try:
            is_empty = asked and is_blank(fields.get("text", fields.get("tokens")))
            kind, example = BLANK if is_empty else example_of(fields)
        except ValueError as error:
            raise InputError.at(path, number, f"{error}.") from None
        yield Placed(f"line {number}", kind, example, ids.get(number))


def _fields(
    read: Callable[[Roles], Fields],
    lines: list[str],
    path: Path,
    layouts: list[Roles],
    asked: Kind | None,
) -> Fields:
    for roles in layouts:
        if not _has_header(lines, path, roles):
            continue
        if "tokens" not in roles.headers:
            return without_total(read(roles), path)
        try:
            rows = read(roles)
        except InputError:
            if roles is layouts[-1]:
                raise
            continue  # a later layout has the same fault, and names the likelier roles
        listed = [(at, {role: items_of(own[role]) for role in own}) for at, own in rows]
        if asked:
            if all(own["tokens"].startswith("[") for _, own in rows):
                return listed
        elif are_tagged([(own["tokens"], own["tags"]) for _, own in listed]):
            return listed
    rows = read(roles := _without_a_whole_header(lines, path, layouts, asked))
    if not rows or "label" not in roles.headers:
        return rows
    rows = with_labels_last(rows, path, roles)
    if not asked:
        return without_header(rows, path)
    if "label" not in roles.recognise(_opening(lines, path, roles)[0][1]):
        check_labels_are_last(rows, path)
    return rows


def _without_a_whole_header(
    lines: list[str], path: Path, layouts: list[Roles], asked: Kind | None
) -> Roles:
    """Return the layout that takes the columns by position, or else gives the best advice."""
    flat = [own for own in layouts if "tokens" not in own.headers]
    if not flat:
        raise InputError(
            f"{path} has no columns of tokens and as many tags under those names.\n"
            "Give each row a list of each, or a word and its tag with blank rows between sentences."
        )
    if asked and not flat[-1].chosen and not flat[-1].numbered:
        labelled = TEXT_PAIRS if asked == "pair" else PLAIN_EXAMPLES
        unlabelled = without_labels(labelled)
        # To find a label, a lone text of two words would be split at its space.
        opening = _opening(lines, path, labelled if asked == "pair" else unlabelled)
        roles = labelled if usual_width(opening) == len(labelled) else unlabelled
        return replace(roles, has_ids=flat[-1].has_ids, id_column=flat[-1].id_column)
    return next((own for own in flat if _has_header(lines, path, without_labels(own))), flat[-1])


def _opening(lines: list[str], path: Path, roles: Roles) -> list[Row]:
    return find_dialect(sample_of(iter(lines)), path, roles)[1]


def _has_header(lines: list[str], path: Path, roles: Roles) -> bool:
    """A label such as "review" names the text's column too, but in rows that differ otherwise."""
    opening = [cells for _, cells in _opening(lines, path, roles)[:MOST_TITLE_ROWS]]
    naming = [cells for cells in opening if len(roles.positions(cells)) == len(roles)]
    if len(roles) > 1 or roles.numbered or not naming:
        return bool(naming)
    [(role, at)] = roles.positions(first := naming[0]).items()
    is_a_value = any(cells != first and cells[at : at + 1] == [first[at]] for cells in naming)
    return roles.is_sure(role, first[at]) or not is_a_value
