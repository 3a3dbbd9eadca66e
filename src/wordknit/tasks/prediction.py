"""A fine-tuned task: its answers, and what each entity adds to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit.encoder.data.questions import question_of, windows_for
from wordknit.encoder.data.windows import Window
from wordknit.examples import Example, Examples, Kind
from wordknit.progress import counted, warn
from wordknit.tasks.attribution import losses_without
from wordknit.tasks.dataset import check_fits, split_of
from wordknit.tasks.inference import Runner
from wordknit.tasks.metrics import Scorer

_EXAMPLES_AT_ONCE = 256
_LISTED_SCORES = 5
_UNREADABLE = 0.5  # of one text's letters


@dataclass(frozen=True)
class UsedEntity:
    start: int
    end: int
    entity: str
    name: str
    in_second: bool  # of a pair's texts
    score_without: float | None  # what the same answer scores when this entity is hidden


@dataclass(frozen=True)
class TaggedSpan:
    start: int
    end: int
    label: str
    score: float


@dataclass(frozen=True)
class Prediction:
    text: str  # without its marks; all spans count in this
    label: str | None  # the likeliest; None in tagging
    score: float  # its probability; in tagging, the mean of the words' tags'
    labels: list[str]  # all that are given; in tagging, one for each word
    scores: dict[str, float]  # of the likeliest labels
    spans: list[TaggedSpan]
    entities: list[UsedEntity]
    id: str | int | None = None  # of its row in a file


@dataclass(frozen=True)
class Task:
    runner: Runner
    scorer: Scorer
    max_length: int
    has_foreign_ids: bool

    def evaluate(self, examples: Examples) -> dict[str, Any]:
        check_fits(examples, self.scorer, self.runner.network.labels, "test")
        _, windows = split_of(examples, self.runner.maker, self.max_length, self.has_foreign_ids)
        return self.scorer.figures(examples, self.runner.answers(windows, len(examples)))

    def question(self, example: Example, found: Kind | None = None) -> Example:
        return question_of(example, self.scorer.kind, found)

    def predict(self, questions: Iterable[Example], explain: bool) -> Iterator[Prediction]:
        waiting = iter(questions)
        while some := list(islice(waiting, _EXAMPLES_AT_ONCE)):
            examples, maker = Examples(self.scorer.kind, some), self.runner.maker
            if unread := sum(maker.unknown_share([own.text]) > _UNREADABLE for own in some):
                warn(
                    f"most letters of {counted(unread, 'text')} are unknown to the task's "
                    "tokenizer, so the answer is a guess. Is it in another language?"
                )
            windows = windows_for(examples, maker, self.max_length, self.has_foreign_ids)
            readings = self.runner.read(windows)
            rows = list(map(self.runner.probabilities, readings))
            losses = losses_without(self.runner, windows, readings) if explain else None
            pairs = zip(windows, rows, strict=True)
            for number, own in groupby(pairs, lambda pair: pair[0].example):
                own_windows, own_rows = zip(*own, strict=True)
                yield self._prediction(some[number], own_windows, np.concatenate(own_rows), losses)

    def _prediction(
        self,
        example: Example,
        windows: Sequence[Window],
        rows: NDArray[np.float32],
        losses: dict[tuple[int, str], float] | None,
    ) -> Prediction:
        names, best = self.runner.network.labels, rows.max(axis=1)
        labels, score = [names[at] for at in self.runner.chosen(rows)], float(best.mean())
        entities = [
            UsedEntity(
                *mention[:4],
                in_second=slot >= len(window.segments[0].entities),
                score_without=None
                if losses is None
                else score - losses[window.example, mention.entity] / len(rows),
            )
            for window in windows
            for slot, mention in enumerate(window.mentions)
        ]
        if self.scorer.kind == "tagging":
            words = example.spans
            spans = [
                TaggedSpan(
                    words[first].start, words[stop - 1].end, label, float(best[first:stop].mean())
                )
                for label, first, stop in self.scorer.items(labels)
            ]
            return Prediction(example.text, None, score, labels, {}, spans, entities)
        order = np.argsort(-rows[0], kind="stable")[: max(_LISTED_SCORES, len(labels))]
        scores = {names[at]: float(rows[0, at]) for at in order}
        return Prediction(example.text, names[order[0]], score, labels, scores, [], entities)
