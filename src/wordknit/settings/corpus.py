"""The `corpus.*` settings."""

from typing import Literal, TypeAlias

from wordknit.settings.section import Section

DocumentUnit: TypeAlias = Literal["line", "paragraph", "file"]


class CorpusSettings(Section):
    section = "corpus"

    document: DocumentUnit | None = None
