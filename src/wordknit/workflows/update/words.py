"""Updating the word vectors: further training on the lines that they have not seen."""

from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.corpus import CheckedCorpus, LineDigests, are_unseen, lines_of, with_lines
from wordknit.errors import TooLittleTextError, first_line
from wordknit.progress import counted, note, silenced, warn
from wordknit.project.migration import counted_opening
from wordknit.project.plan import Step
from wordknit.project.recipe import Input
from wordknit.project.state import State
from wordknit.project.writer import Writer
from wordknit.settings.words import WordSettings
from wordknit.vectors import vectors_fingerprint
from wordknit.workflows.inputs.corpora import noted, surveyed
from wordknit.workflows.inputs.reader import Inputs
from wordknit.workflows.stages import words as word_stage
from wordknit.workflows.stages.base import Job, Run, Work, budget_record
from wordknit.workflows.update.provenance import (
    split_known_files,
    updated_manifest,
    with_current_keys,
)


def plan_words(run: Run, given: Input | None, asked: WordSettings, work: Work) -> None:
    """Add the words' step and job to `work`."""
    folder, before = run.folder, run.inputs
    pointer, saved = folder.pointer("words"), folder.manifest("words")
    folder.check_is_whole(pointer.version)
    settings = asked.after(saved["settings"], store.asked_so_far(saved))
    recipe, corpus, has_lost_text = before.recipe, None, False
    if given:
        recipe, known, others = split_known_files(recipe, {"corpus": given})
        recipe = recipe.adding("corpus", others["corpus"], None) if others else recipe
        work.plan.recipe = recipe
        corpus = noted(surveyed(before.read_corpus(given)))
    elif before.has("corpus") and pointer.keys.get("corpus") != before.key("corpus"):
        corpus = before.corpus
    seen = _counted_lines(run, corpus) if corpus else np.empty(0, np.uint64)
    is_new = are_unseen(corpus.survey.lines if corpus else seen, seen)
    after = before.at(recipe)
    if corpus and (not given or known):
        is_all = not given or [given.paths] == [text.paths for text in recipe.all_of("corpus")]
        has_lost_text = _has_lost_text(corpus if is_all else _whole_corpus(after), seen)
    if corpus and not has_lost_text:
        pointer = with_current_keys(pointer, before if given else None, after, ["corpus"])

    def remember(writer: Writer) -> None:
        writer.commit(writer.state.but(recipe=recipe).pointing("words", pointer))

    if corpus is None or not is_new.any():
        work.plan.steps["words"] = Step("keep", ["up to date, having counted all of this text"])
        work.jobs.append(Job(0, remember))
        return

    def train(writer: Writer) -> None:
        from wordknit.words.training import train_word_model

        start, added = folder.words(), surveyed(with_lines(corpus.documents, is_new))
        inputs = {"corpus": added.survey.fingerprint}
        manifest = updated_manifest(saved, run, asked, {}, inputs)
        inputs = inputs | {"start": vectors_fingerprint(start.vectors)}
        checkpoint = writer.start_checkpoint("words", store.fingerprint(inputs.values()))
        try:
            model = train_word_model(
                *(added.documents, asked, start, run.seed, run.runtime),
                Resumable(checkpoint, inputs),
            )
        except TooLittleTextError as error:
            note(f"words: left as they are, with so little new text. {first_line(error)}")
            remember(writer)
            return
        manifest |= word_stage.facts_of(model, added) | budget_record("words")
        fill = partial(word_stage.save_with_lines, model, np.append(seen, added.survey.lines))

        def with_version() -> State:
            version = writer.write("words", manifest, fill)
            return writer.state.but(recipe=recipe).pointing("words", pointer.but(version=version))

        writer.finish("words", with_version)

    characters = round(corpus.survey.characters * is_new.mean())
    seconds = word_stage.seconds_for_words(settings, characters, run.runtime.threads)
    work.plan.steps["words"] = Step("update", [_new_lines(is_new)], seconds)
    work.jobs.append(Job(word_stage.WordStage.budget_share, train))


def _counted_lines(run: Run, corpus: CheckedCorpus) -> LineDigests:
    lines = run.folder.read("words", word_stage.saved_lines)
    texts = (document.text for document in corpus.documents)
    documents = islice(corpus.documents, counted_opening(texts, run.folder.manifest("words")))
    opening = corpus.survey.lines[: sum(len(lines_of(document)) for document in documents)]
    return np.append(lines, opening[are_unseen(opening, lines)])


def _whole_corpus(inputs: Inputs) -> CheckedCorpus | None:
    with silenced():
        return inputs.corpus if inputs.is_corpus_there else None


def _has_lost_text(corpus: CheckedCorpus | None, seen: LineDigests) -> bool:
    """No update unlearns text, so `train` must not then call the words up to date."""
    if lost := int(are_unseen(seen, corpus.survey.lines).sum()) if corpus else 0:
        warn(
            f"the recipe's corpus no longer holds {counted(lost, 'line')} that the words learned "
            "from. They keep that until they are trained anew."
        )
    return bool(lost)


def _new_lines(is_new: NDArray[np.bool]) -> str:
    new = counted(int(is_new.sum()), "new line")
    return new if is_new.all() else f"{new}, of {len(is_new):,}"
