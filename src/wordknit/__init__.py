"""Teach a language model what your knowledge graph knows.

The names here are the public interface, with the `transformers` classes of `wordknit.encoder`.
Each is imported on first use, so that `import wordknit` loads neither torch nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordknit.version import __version__ as __version__

_HOMES = {
    "Comparison": "tasks.comparison.result",
    "Encoding": "inference.encoding",
    "EntityModel": "entities.model",
    "Graph": "graph",
    "LinkerModel": "linking.model",
    "Mention": "linking.mentions.spans",
    "Neighbour": "vectors",
    "Prediction": "tasks.prediction",
    "Project": "project.project",
    "Vectors": "vectors",
    "WordModel": "words.model",
    "WordknitError": "errors",
    "compare": "workflows.compare",
    "extract": "workflows.extract",
    "finetune": "workflows.finetune",
    "inspect": "project.inspection",
    "load": "project.exported",
    "read_corpus": "formats.readers.corpora",
    "read_examples": "formats.readers.examples",
    "read_graph": "formats.readers.graphs",
    "read_vectors": "formats.vectors.word2vec",
    "remove": "project.history",
    "report": "reporting.page",
    "tokenize": "text.tokens",
    "train": "workflows.train",
    "train_entities": "entities.training.pipeline",
    "train_linker": "workflows.train_linker",
    "train_words": "words.training",
    "undo": "project.history",
}

if TYPE_CHECKING:
    from wordknit.entities.model import EntityModel as EntityModel
    from wordknit.entities.training.pipeline import train_entities as train_entities
    from wordknit.errors import WordknitError as WordknitError
    from wordknit.formats.readers.corpora import read_corpus as read_corpus
    from wordknit.formats.readers.examples import read_examples as read_examples
    from wordknit.formats.readers.graphs import read_graph as read_graph
    from wordknit.formats.vectors.word2vec import read_vectors as read_vectors
    from wordknit.graph import Graph as Graph
    from wordknit.inference.encoding import Encoding as Encoding
    from wordknit.linking.mentions.spans import Mention as Mention
    from wordknit.linking.model import LinkerModel as LinkerModel
    from wordknit.project.exported import load as load
    from wordknit.project.history import remove as remove
    from wordknit.project.history import undo as undo
    from wordknit.project.inspection import inspect as inspect
    from wordknit.project.project import Project as Project
    from wordknit.reporting.page import report as report
    from wordknit.tasks.comparison.result import Comparison as Comparison
    from wordknit.tasks.prediction import Prediction as Prediction
    from wordknit.text.tokens import tokenize as tokenize
    from wordknit.vectors import Neighbour as Neighbour
    from wordknit.vectors import Vectors as Vectors
    from wordknit.words.model import WordModel as WordModel
    from wordknit.words.training import train_words as train_words
    from wordknit.workflows.compare import compare as compare
    from wordknit.workflows.extract import extract as extract
    from wordknit.workflows.finetune import finetune as finetune
    from wordknit.workflows.train import train as train
    from wordknit.workflows.train_linker import train_linker as train_linker
else:
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordknit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"wordknit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(_HOMES)
