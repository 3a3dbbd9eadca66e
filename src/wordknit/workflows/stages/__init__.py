"""One stage for each part of a project."""

from wordknit.workflows.stages.base import Stage
from wordknit.workflows.stages.encoder import EncoderStage
from wordknit.workflows.stages.entities import EntityStage
from wordknit.workflows.stages.linker import LinkerStage
from wordknit.workflows.stages.words import WordStage

#: In the order in which they run.
STAGES: tuple[type[Stage], ...] = (WordStage, EntityStage, LinkerStage, EncoderStage)
