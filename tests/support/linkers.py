from wordknit.corpus import LinkedDocument
from wordknit.graph import Graph
from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import weighted_aliases
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.linking.linker import Linker
from wordknit.linking.training import train_linker
from wordknit.runtime.context import Runtime
from wordknit.settings.linker import LinkerSettings


def build_linker(graph):
    """Make a linker from a graph alone."""
    aliases, names = weighted_aliases(graph), list(map(graph.name, graph.entities))
    disambiguator = Disambiguator.build(graph)
    return Linker(graph.entities, names, aliases, AliasTable.build(aliases), disambiguator)


def taught_linker(graph, links, overrides=()):
    return train_linker(graph, None, links, list(overrides), LinkerSettings(), 0, Runtime()).linker


def linker_for(*entities, names=None, aliases=()):
    return build_linker(Graph([(entity, "in", "?") for entity in entities], names, aliases))


def found(linker, text):
    return [(text[mention.start : mention.end], mention.entity) for mention in linker.link(text)]


def linked_document(text, **wordings):
    """Mark the first place of each wording as a mention of the entity that it is given for."""
    starts = {entity: text.index(words) for entity, words in wordings.items()}
    mentions = [(at, at + len(wordings[entity]), entity) for entity, at in starts.items()]
    return LinkedDocument(text, None, mentions)
