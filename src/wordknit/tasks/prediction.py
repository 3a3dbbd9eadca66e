"""A fine-tuned task: evaluating it, its predictions, and what each entity adds to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit.examples import Example, Examples, Kind
from wordknit.inference.pooling import Pooling, Rows, ceilings
from wordknit.inference.windows import Window, as_task_input, windows_for
from wordknit.progress import counted, warn
from wordknit.results import html
from wordknit.results.frames import Row
from wordknit.results.records import Result
from wordknit.results.scores import TaskScores
from wordknit.tasks.dataset import check_matches_task, prepare_split
from wordknit.tasks.error_analysis import check_error_file, write_errors
from wordknit.tasks.metrics import TaskEvaluator
from wordknit.tasks.predictor import TaskPredictor, WindowOutput

_EXAMPLES_AT_ONCE = 256
_LISTED_SCORES = 5
_UNREADABLE = 0.5  # of one text's letters
# For each entity, the logits without it of the parts that hold it, by their number.
_Changes: TypeAlias = dict[str, dict[int, Rows]]


@dataclass(frozen=True)
class UsedEntity:
    start: int
    end: int
    entity: str
    name: str
    in_second: bool  # of a pair's texts
    score_without: float | None  # the same label's score when this entity is hidden


@dataclass(frozen=True)
class TaggedSpan:
    start: int
    end: int
    label: str
    score: float


@dataclass(frozen=True)
class Prediction(Result):
    text: str  # without its marks; all spans count in this
    label: str | None  # the likeliest; None in tagging
    score: float  # its probability; in tagging, the mean of the words' tags'
    labels: list[str]  # all that are given; in tagging, one for each word
    scores: dict[str, float]  # of the likeliest labels
    spans: list[TaggedSpan]
    entities: list[UsedEntity]
    id: str | int | None = None  # of its row in a file
    doubtful: list[UsedEntity] = field(default_factory=list)  # under `linker.threshold`

    def _shown_rows(self) -> list[Row]:
        """Highlight what it tagged, or else the entities that it read."""
        tags = [(span.start, span.end, span.label, f"{span.score:.2f}") for span in self.spans]
        links = [(e.start, e.end, e.name, e.entity) for e in self.entities if not e.in_second]
        text = html.highlighted(self.text, links if self.scores else tags)
        return [{"text": text, "label": self.labels if self.scores else None, "score": self.score}]

    def _repr_html_(self) -> str:
        scores = [{"label": label, "score": score} for label, score in self.scores.items()]
        effects = {
            (self.score - used.score_without, used.name)
            for used in [*self.entities, *self.doubtful]
            if used.score_without is not None
        }
        reasons = [{"entity": name, "adds to the score": by} for by, name in sorted(effects)[::-1]]
        tables = self._shown_rows(), scores, reasons
        return html.output(*(html.table(rows) for rows in tables if rows))


@dataclass(frozen=True)
class Task:
    predictor: TaskPredictor
    evaluator: TaskEvaluator
    max_length: int
    has_foreign_ids: bool

    def evaluate(self, examples: Examples, errors: Path | None = None) -> TaskScores:
        """Write the wrong rows to `errors`, if that is given."""
        if errors:
            check_error_file(errors)
        check_matches_task(examples, self.evaluator, self.predictor.pooling.labels, "test")
        processor, evaluator = self.predictor.processor, self.evaluator
        split = prepare_split(examples, processor, self.max_length, self.has_foreign_ids)
        predictions = self.predictor.predict_labels(split.windows, len(examples))
        report = evaluator.report(examples, predictions)
        report["confusion"] = evaluator.confusion(examples, predictions)
        if errors:
            count = write_errors(errors, evaluator, split, predictions)
            report["errors"] = {"path": str(errors), "rows": count}
        return TaskScores(report)

    def question(self, example: Example, found: Kind | None = None) -> Example:
        return as_task_input(example, self.evaluator.kind, found)

    def predict(self, questions: Iterable[Example], explain: bool) -> Iterator[Prediction]:
        waiting = iter(questions)
        while batch := list(islice(waiting, _EXAMPLES_AT_ONCE)):
            examples, processor = Examples(self.evaluator.kind, batch), self.predictor.processor
            if unread := sum(processor.unknown_share([item.text]) > _UNREADABLE for item in batch):
                warn(
                    f"most letters of {counted(unread, 'text')} are unknown to the task's "
                    "tokenizer, so the answer is a guess. Is it in another language?"
                )
            windows = windows_for(examples, processor, self.max_length, self.has_foreign_ids)
            outputs = self.predictor.run(windows)
            rows = list(map(self.predictor.probabilities, outputs))
            drops = _occlusion_drops(self.predictor, windows, outputs) if explain else None
            pairs = zip(windows, rows, strict=True)
            for number, group in groupby(pairs, lambda pair: pair[0].example):
                its_windows, its_rows = zip(*group, strict=True)
                yield self._prediction(batch[number], its_windows, np.concatenate(its_rows), drops)

    def _prediction(
        self,
        example: Example,
        windows: Sequence[Window],
        rows: NDArray[np.float32],
        drops: dict[tuple[int, str], float] | None,
    ) -> Prediction:
        names, best = self.predictor.pooling.labels, rows.max(axis=1)
        labels, score = self.predictor.decode(rows), float(best.mean())
        entities, doubtful = list[UsedEntity](), list[UsedEntity]()
        for window in windows:
            for slot, mention in enumerate(window.mentions):
                in_second, key = slot >= len(window.segments[0].entities), mention.entity
                without = None if drops is None else score - drops[window.example, key] / len(rows)
                kept = doubtful if self.predictor.processor.doubts(mention) else entities
                kept.append(UsedEntity(*mention[:4], in_second, without))
        if self.evaluator.kind == "tagging":
            words = example.spans
            spans = [
                TaggedSpan(
                    words[first].start, words[stop - 1].end, label, float(best[first:stop].mean())
                )
                for label, first, stop in self.evaluator.items(labels)
            ]
            return Prediction(
                example.text, None, score, labels, {}, spans, entities, None, doubtful
            )
        order = np.argsort(-rows[0], kind="stable")[: max(_LISTED_SCORES, len(labels))]
        scores = {names[at]: float(rows[0, at]) for at in order}
        return Prediction(
            example.text, names[order[0]], score, labels, scores, [], entities, None, doubtful
        )


def _occlusion_drops(
    predictor: TaskPredictor, windows: Sequence[Window], outputs: Sequence[WindowOutput]
) -> dict[tuple[int, str], float]:
    """Hide each entity of each example, and sum the probability that the likeliest labels lose."""
    drops = defaultdict[tuple[int, str], float](float)
    occluded = _occluded_logits(predictor, windows, outputs)
    for window, output, changes in zip(windows, outputs, occluded, strict=True):
        rows = predictor.probabilities(output)
        likeliest = rows.argmax(axis=1, keepdims=True)
        for entity, changed in _influential(predictor.pooling, output, changes).items():
            without = output.logits.copy()
            for at, logits in changed.items():
                without[at : at + len(logits)] = logits
            lost = rows - predictor.probabilities(output._replace(logits=without))
            drops[window.example, entity] += float(np.take_along_axis(lost, likeliest, 1).sum())
    return drops


def _occluded_logits(
    predictor: TaskPredictor, windows: Sequence[Window], outputs: Sequence[WindowOutput]
) -> list[_Changes]:
    occlusions, parts, shown = [], [], []
    for number, (window, output) in enumerate(zip(windows, outputs, strict=True)):
        for at, part in enumerate(output.parts):
            keys = [window.mentions[link].entity for link in part.links]
            for entity in dict.fromkeys(keys):
                occlusions.append((number, entity, at))
                parts.append(part)
                shown.append(np.array([key != entity for key in keys]))
    changes: list[_Changes] = [defaultdict(dict) for _ in windows]
    all_logits = predictor.part_logits(parts, shown)
    for (number, entity, at), logits in zip(occlusions, all_logits, strict=True):
        changes[number][entity][at] = logits
    return changes


def _influential(pooling: Pooling, output: WindowOutput, changes: _Changes) -> _Changes:
    """Keep the few that can move a long text's pooled logits: pooling for all is quadratic."""
    if len(output.parts) == 1:
        return changes
    limits = ceilings(pooling.evidence(output.logits), output.is_sentence)
    return {
        entity: changed
        for entity, changed in changes.items()
        if any((pooling.evidence(logits) > limits[at]).any() for at, logits in changed.items())
    }
