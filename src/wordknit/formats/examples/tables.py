"""Examples in CSV and TSV, whose header tells the kind of task."""

from collections.abc import Iterator
from pathlib import Path

from wordknit.errors import InputError
from wordknit.examples import Example, Kind
from wordknit.formats.cells import items_of
from wordknit.formats.columns import PLAIN_EXAMPLES, TEXT_PAIRS, Roles
from wordknit.formats.delimited import MOST_TITLE_ROWS, Row, find_dialect, usual_width
from wordknit.formats.examples.fields import are_tagged, example_of, without_labels
from wordknit.formats.examples.positions import Fields, check_labels_are_last, mended, without_total
from wordknit.formats.table import sample_of, table_rows


def read_rows(
    lines: list[str], path: Path, layouts: list[Roles], asked: Kind | None
) -> Iterator[tuple[str, Kind, Example]]:
    """`asked` is the kind of a file whose labels, if it has any, are not needed."""
    for number, fields in _fields(lines, path, layouts, asked):
        if asked:
            fields.pop("label", None)
        try:
            yield f"line {number}", *example_of(fields)
        except ValueError as error:
            raise InputError.at(path, number, f"{error}.") from None


def _fields(lines: list[str], path: Path, layouts: list[Roles], asked: Kind | None) -> Fields:
    def read(roles: Roles) -> Fields:
        rows = table_rows(iter(lines), path, roles)
        return [(number, dict(zip(roles.headers, cells, strict=True))) for number, cells in rows]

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
    rows = mended(rows, path, roles)
    if asked and "label" not in roles.recognise(_opening(lines, path, roles)[0][1]):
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
        has_labels = usual_width(_opening(lines, path, labelled)) == len(labelled)
        return labelled if has_labels else without_labels(labelled)
    return next((own for own in flat if _has_header(lines, path, without_labels(own))), flat[-1])


def _opening(lines: list[str], path: Path, roles: Roles) -> list[Row]:
    return find_dialect(sample_of(iter(lines)), path, roles)[1]


def _has_header(lines: list[str], path: Path, roles: Roles) -> bool:
    return any(
        len(roles.positions(cells)) == len(roles)
        for _, cells in _opening(lines, path, roles)[:MOST_TITLE_ROWS]
    )
