"""The registry of stages. Each trains one part of a project."""

from wordknit.settings.run import SECTIONS
from wordknit.settings.section import Section
from wordknit.workflows.stages.base import Stage
from wordknit.workflows.stages.encoder import EncoderStage
from wordknit.workflows.stages.entities import EntityStage
from wordknit.workflows.stages.linker import LinkerStage
from wordknit.workflows.stages.words import WordStage

#: In the order in which they run.
STAGES: list[type[Stage]] = [WordStage, EntityStage, LinkerStage, EncoderStage]


def all_sections() -> list[type[Section]]:
    """Return the sections of settings that `train` takes."""
    return [*SECTIONS, *(kind for stage in STAGES for kind in stage.sections)]
