"""Writing the answer to a row with the row's id, if it has one."""

from typing import Any

from wordknit.cli.output import show, show_json

NO_ANSWER = "  blank, so no answer"


def show_row(row_id: str | int | None, text: str) -> None:
    show(text if row_id is None else f"{row_id}\t{text}")


def show_json_row(row_id: str | int | None, answer: dict[str, Any]) -> None:
    show_json(answer if row_id is None else {"id": row_id} | answer)
