from wordknit.corpus import LinkedDocument
from wordknit.linking.disambiguation.coherence import Profiles
from wordknit.linking.disambiguation.ranker import Chooser
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.dictionary import dictionary_of
from wordknit.linking.mentions.labels import labels_of
from wordknit.linking.training import Lessons, train_linker
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings


def build_linker(graph):
    """Make a linker from a graph alone."""
    labels, names = labels_of(graph), list(map(graph.name, graph.entities))
    chooser = Chooser(Profiles.build(graph), None)
    return Linker(graph.entities, names, labels, dictionary_of(labels), chooser)


def taught_linker(graph, links, overrides=()):
    lessons = Lessons(graph, None, links, list(overrides))
    return train_linker(lessons, LinkerSettings(), seed=0, runtime=Runtime()).linker


def linked_document(text, **wordings):
    """Mark the first place of each wording as a mention of the entity that it is given for."""
    starts = {entity: text.index(words) for entity, words in wordings.items()}
    mentions = [(at, at + len(wordings[entity]), entity) for entity, at in starts.items()]
    return LinkedDocument(text, None, mentions)
