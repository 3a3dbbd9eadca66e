from wordknit.linking.choosing import Chooser
from wordknit.linking.closeness import Profiles
from wordknit.linking.dictionary import dictionary_of
from wordknit.linking.labels import labels_of
from wordknit.linking.linker import Linker


def build_linker(graph):
    """Make a linker from a graph alone."""
    labels, names = labels_of(graph), list(map(graph.name, graph.entities))
    chooser = Chooser(Profiles.build(graph), None)
    return Linker(graph.entities, names, labels, dictionary_of(labels), chooser)
