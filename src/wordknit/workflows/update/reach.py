"""Which entity tables and linkers an update reaches: the project's, and those that tasks keep."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, Self

from wordknit import store
from wordknit.entities.changes import difference, graph_of, joined, retired, without_loose_ids
from wordknit.graph import Graph, unordered_fingerprint
from wordknit.linking.linker import aliases_of
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import Pointer, State
from wordknit.settings.linker import LinkerSettings
from wordknit.workflows.inputs import is_imported
from wordknit.workflows.stages.linker import link_digests
from wordknit.workflows.update.target import Target

UNCHANGED = "answers as before"

_LEAST_SHARED = 0.5  # of an earlier table's entities; with fewer, the project has another graph now


class Knowledge(NamedTuple):
    """The versions of an entity table and of the linker that goes with it."""

    entities: str | None
    linker: str | None

    @classmethod
    def of_project(cls, state: State) -> Self:
        pointers = map(state.parts.get, cls._fields)
        return cls(*(pointer.version if pointer else None for pointer in pointers))

    @classmethod
    def of_network(cls, pointer: Pointer) -> Self:
        return cls(pointer.entities, pointer.linker)


@dataclass
class Reach:
    folder: ProjectFolder
    target: Target
    asked: LinkerSettings
    current: Knowledge
    #: The versions that change, each with the graph that it is to hold.
    tables: dict[str, Graph] = field(default_factory=dict)
    linkers: dict[Knowledge, Graph] = field(default_factory=dict)
    _meanings: dict[Knowledge, str] = field(default_factory=dict)

    def add(self, knowledge: Knowledge) -> str:
        """Return what the update means for a network that reads with `knowledge`."""
        if knowledge not in self._meanings:
            self._meanings[knowledge] = self._obstacle(knowledge) or self._reached(knowledge)
        return self._meanings[knowledge]

    def _obstacle(self, knowledge: Knowledge) -> str | None:
        folder, table = self.folder, knowledge.entities
        if not all(map(folder.is_whole, set(filter(None, knowledge)).difference(self.current))):
            return "left as it is, since its graph is damaged"
        if table == self.current.entities:
            return None
        if is_imported(folder) or is_imported(folder, table):
            return f"{UNCHANGED}: vectors from elsewhere take no update"
        keys = folder.entities(table).vectors.keys
        if len(set(self.target.graph.entities).intersection(keys)) < _LEAST_SHARED * len(keys):
            return f"{UNCHANGED}, since it learned from another graph"
        return None

    def _reached(self, knowledge: Knowledge) -> str:
        table, graph = knowledge.entities, self._graph_for(knowledge)
        is_judged = bool(self.target.valid) and knowledge == self.current
        if table and (is_judged or self._changes_table(table, graph)):
            self.tables.setdefault(table, graph)
        if knowledge.linker and self._changes_linker(knowledge.linker, table, graph):
            self.linkers[knowledge] = graph
        if knowledge not in self.linkers and table not in self.tables:
            return UNCHANGED
        new = set(graph.entities).difference(self.folder.entities(table).vectors) if table else ()
        known = f", and knows {counted(len(new), 'new entity', 'new entities')} with no training"
        return "takes the update" + known * bool(new)

    def _graph_for(self, knowledge: Knowledge) -> Graph:
        """An earlier table gains all that the project's graph has, and loses what is retired."""
        graph = self.target.graph
        if knowledge.entities == self.current.entities:
            return graph
        shared, linker = set(graph.entities), self.folder.linker(knowledge.linker)
        aliases = [(entity, alias) for entity, alias in aliases_of(linker) if entity not in shared]
        graph = joined(graph_of(self.folder.entities(knowledge.entities), aliases), graph)
        return reduce(retired, [self.target.change, *self.target.asked], graph)

    def _changes_table(self, version: str, graph: Graph) -> bool:
        model = self.folder.entities(version)
        if is_imported(self.folder, version):
            return model.vectors.names != list(map(graph.name, model.vectors))
        return bool(replace(difference(graph_of(model, []), graph), aliases=[]))

    def _changes_linker(self, version: str, table: str | None, graph: Graph) -> bool:
        if table in self.tables or self.target.overrides is not None:
            return True
        linker, saved = self.folder.linker(version), self.folder.manifest_of(version)
        if not table and saved["inputs"]["graph"] != unordered_fingerprint(
            without_loose_ids(graph)
        ):
            return True
        learned = {run["inputs"].get("links") for run in store.runs_of(saved)}
        names = {entity: graph.name(entity) for entity in graph.entities}
        aliases = {(entity, alias) for entity, alias in graph.aliases if alias != names[entity]}
        return not (
            learned.issuperset(link_digests(self.target.links))
            and self.asked.given().items() <= saved["settings"].items()
            and names == dict(zip(linker.entities, linker.names, strict=True))
            and aliases == set(aliases_of(linker))
        )
