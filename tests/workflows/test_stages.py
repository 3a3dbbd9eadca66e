"""The contract of a stage. It covers every entry of `STAGES`, and a toy that is registered here."""

import re
import shutil
from collections import Counter
from collections.abc import Collection

import pytest
from pydantic import Field

import wordknit as wk
from commands import run_command
from interruptions import contents
from layout import manifest, place, versions
from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.project.plan import Wanted
from wordknit.settings.section import Section
from wordknit.workflows.stages import STAGES, all_sections
from wordknit.workflows.stages.base import Save, Stage


class CountSettings(Section):
    section = "counts"

    top: int = Field(10, ge=1)


class CountStage(Stage):
    """Saves the corpus's commonest words."""

    part, sections = "counts", (CountSettings,)

    def lacks(self, parts: Collection[str]) -> str | None:
        return None if self._has_corpus() else "needs --corpus"

    def wanted(self) -> Wanted:
        return self._wanted(self._section(CountSettings), {"corpus": self._corpus_need()})

    def prepare(self, earlier: Collection[str]) -> float:
        return self.inputs.corpus.survey.characters * 1e-7  # seconds

    def train(self, resumable: Resumable, save: Save) -> None:
        settings, documents = self._section(CountSettings), self.inputs.corpus.documents
        counts = Counter(word for document in documents for word in document.text.split())
        top = counts.most_common(settings.top)
        facts = {"settings": settings.model_dump()}
        save(lambda folder: store.write_json(folder / "counts.json", top), facts)


every_part = pytest.mark.parametrize("part", [stage.part for stage in (*STAGES, CountStage)])


@pytest.fixture(scope="module", autouse=True)
def _registered():
    STAGES.append(CountStage)
    yield
    STAGES.remove(CountStage)


@pytest.fixture(scope="module")
def whole(_registered, world, tmp_path_factory):
    return wk.train(tmp_path_factory.mktemp("stages") / "out", **world.arguments()).path


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


def step(path, part, **flags):
    return wk.train(path, dry_run=True, **flags)["parts"][part]


@every_part
def test_its_name_can_be_a_folders_and_is_no_others(part):
    assert re.fullmatch("[a-z]+", part)
    assert [*(stage.part for stage in STAGES), "task", "input"].count(part) == 1


@every_part
def test_it_is_skipped_with_a_reason_if_an_input_is_missing(part, world, tmp_path):
    plain = {"base": world.base, "architecture": "bert"}  # for which no graph is extracted
    halves = [{"graph": world.graph}, {"corpus": world.corpus, "encoder": plain}]
    steps = [step(tmp_path / "out", part, **half) for half in halves]
    [*_, reason] = [found["reasons"][0] for found in steps if found["action"] == "skip"]
    assert reason.startswith("needs --")


@every_part
def test_a_dry_run_plans_it_and_changes_nothing(part, world, out, tmp_path):
    assert step(tmp_path / "new", part, **world.arguments())["action"] == "train"
    assert not (tmp_path / "new").exists()
    before = contents(out)
    assert step(out, part, only=part, force=True)["reasons"] == ["--force"]
    assert contents(out) == before


@every_part
def test_it_is_trained_and_then_up_to_date(part, out):
    assert manifest(out, part)["files"].keys() == {*contents(place(out, part))} - {store.MANIFEST}
    assert step(out, part) == {"action": "keep", "reasons": [], "seconds": 0}
    before = versions(out)
    wk.train(out, only=part)
    assert versions(out) == before


@every_part
def test_another_setting_makes_it_stale(part, whole):
    [section] = [kind for kind in all_sections() if kind.section == part]
    used = manifest(whole, part)["settings"]
    numbers = [name for name in section.model_fields if type(used.get(name)) is int]
    name = next(name for name in numbers if used[name] > 2)  # so that one less is valid too
    found = step(whole, part, only=part, **{f"{part}.{name}": used[name] - 1})
    assert found["action"] == "replace"
    assert found["reasons"] == [f"{part}.{name} was {used[name]}, now {used[name] - 1}"]


@every_part
def test_another_input_makes_it_stale(part, world, whole, write):
    roles = sorted(manifest(whole, part)["inputs"].keys() & {"corpus", "graph"})
    assert roles
    for role in roles:
        path = getattr(world, role)
        longer = write(path.name, path.read_bytes() + b"\nAnsa\tknows\tBrin\n")
        found = step(whole, part, only=part, **{role: longer})
        assert found["action"] == "replace"
        assert f"other {role}" in found["reasons"]


@every_part
def test_inspect_shows_it_and_its_damage_which_training_mends(part, out):
    assert f"  {part}: ready" in run_command("inspect", out)
    (place(out, part) / next(iter(manifest(out, part)["files"]))).write_bytes(b"")
    assert wk.inspect(out)["parts"][part]["state"] == "unreadable"
    assert step(out, part, only=part)["reasons"] == ["it is damaged"]
    wk.train(out, only=part, threads=1)
    assert wk.inspect(out)["parts"][part]["state"] == "ready"


@every_part
def test_undo_takes_it_back(part, out):
    before = versions(out)
    wk.train(out, only=part, seed=1, threads=1)
    assert versions(out)[part] != before[part]
    assert part in wk.undo(out)["restored"]
    assert versions(out) == before


def test_the_settings_that_a_stage_brings_work_as_all_others_do(out, write):
    def saved_counts(*flags):
        run_command("train", out, "--only=counts", *flags)
        return store.read_json(place(out, "counts") / "counts.json")

    assert (
        saved_counts("--set=counts.top=1") == saved_counts() == [["the", 3 * 240]]
    )  # thrice a text
    assert len(saved_counts("--config", write("a.toml", "[counts]\ntop = 3"))) == 3
    assert len(saved_counts("--forget=counts.top")) == 10
    assert "counts.top cannot be '0'" in run_command("train", out, "--set=counts.top=0", status=2)


def test_an_update_leaves_it_as_it_is(out):
    found = step(out, "counts", update=True, graph=[("Ansa", "knows", "Zed")])
    assert (found["action"], found["reasons"]) == ("keep", ["left as it is"])
