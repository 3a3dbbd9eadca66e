"""The stages of `--update`, which go on from the saved parts."""

from typing import Any

from wordknit import store
from wordknit.entities.model import check_has_relations
from wordknit.errors import SettingsError
from wordknit.linking.learning import check_some_are_known
from wordknit.linking.linker import aliases_of
from wordknit.pipeline.inputs import Inputs
from wordknit.pipeline.linker_stage import LinkerStage
from wordknit.pipeline.stages import EntityStage, Run, Stage, WordStage
from wordknit.progress import note
from wordknit.project.folder import PART_INPUTS, PARTS
from wordknit.settings.linker import LinkerSettings


class Update(Stage):
    """The manifest keeps the first run's recipe, and lists these under `updates`."""

    def is_done(self) -> bool:
        """Tell whether the last run had these inputs. An earlier one's names may be replaced."""
        last = store.runs_of(self.run.folder.manifest(self.part))[-1]
        return bool(last["inputs"].items() >= self.recipe()["inputs"].items())

    def _record(self) -> dict[str, Any]:
        saved, recipe = self.run.folder.manifest(self.part), self.recipe()
        return {name: saved[name] for name in recipe if name in saved} | {
            "updates": [*saved.get("updates", []), recipe]
        }


class WordUpdate(Update, WordStage):
    def recipe(self) -> dict[str, Any]:
        # What is left out comes from the saved part, so a default that was set counts here.
        return super().recipe() | {"asked": self.run.settings.words.given()}

    def train(self) -> None:
        self._train_from(self.run.folder.words())

    def is_done(self) -> bool:
        return any(map(self._repeats, store.runs_of(self.run.folder.manifest(self.part))))

    def _repeats(self, earlier: dict[str, Any]) -> bool:
        """The same text is worth another pass with another seed or other settings."""
        recipe, used = self.recipe(), self.run.folder.manifest(self.part)["settings"]
        return bool(
            (earlier["inputs"], earlier["seed"]) == (recipe["inputs"], recipe["seed"])
            and recipe["asked"].items() <= (used | earlier["asked"]).items()
        )


class EntityUpdate(Update, EntityStage):
    def is_done(self) -> bool:
        check_has_relations(self.run.folder.entities())
        self.run.settings.entities.after(
            self.run.folder.manifest(self.part)["settings"], {}
        )  # checks
        return super().is_done()

    def train(self) -> None:
        from wordknit.entities.starting import extended_graph

        start = self.run.folder.entities()
        self._train_from(start, extended_graph(start, self.given.graph))


class LinkerUpdate(Update, LinkerStage):
    def is_done(self) -> bool:
        used = self.run.folder.manifest(self.part)["settings"]
        return super().is_done() and self.run.settings.linker.given().items() <= used.items()

    def train(self) -> None:
        from wordknit.entities.starting import extended_graph

        graph = extended_graph(self.run.folder.entities(), self.given.graph)
        earlier = self.run.folder.linker()
        graph.aliases = list(dict.fromkeys(aliases_of(earlier) + graph.aliases))
        is_continued = earlier.entities == graph.entities[: len(earlier.entities)]
        if not is_continued and (earlier.dictionary.gold or earlier.overrides.rules):
            raise SettingsError(
                "The linker learned its mentions on another graph than the entities have.\n"
                "Train it again with --graph, and without --update."
            )
        check_some_are_known(self.given.links, graph.entities)
        saved, fingerprint = (
            self.run.folder.manifest(self.part),
            self.recipe()["inputs"].get("links"),
        )
        is_learned = any(run["inputs"].get("links") == fingerprint for run in store.runs_of(saved))
        settings = LinkerSettings.parse(saved["settings"] | self.run.settings.linker.given())
        links = () if is_learned else self.given.links
        self._train_on(graph, links, earlier if is_continued else None, settings)


def updates(run: Run, inputs: Inputs, only: list[str] | None) -> list[Stage]:
    """Return the updates that the inputs allow and that have not been made yet."""
    folder, wanted = run.folder, only or PARTS
    possible: list[Update] = [WordUpdate(run, inputs.corpus)] if inputs.corpus else []
    if inputs.graph:
        possible.append(EntityUpdate(run, inputs.graph))
        if folder.has("linker") or (only and "linker" in only):
            possible.append(LinkerUpdate(run, inputs.graph))
    stages = [stage for stage in possible if stage.part in wanted]
    if not stages:
        raise SettingsError(
            "--update goes on training the words on a new --corpus, and the entities and the "
            "linker on a new --graph. Give one of those."
        )
    for stage in stages:
        if not folder.has(stage.part):
            raise SettingsError(
                f"{folder.path} has no {stage.part} to update.\n"
                f"Leave out {PART_INPUTS[stage.part]} here, or train on it without --update."
            )
    if folder.has("encoder"):
        note("encoder: left as it is, since --update does not train it")
    waiting: list[Stage] = []
    for stage in stages:
        if stage.is_done():
            note(f"{stage.part}: up to date, having been trained on this already")
        else:
            waiting.append(stage)
    return waiting
