"""What `evaluate` and `finetune` return."""

from typing import Any, Literal, TypeAlias

from wordknit.progress import counted
from wordknit.results.figures import Figures, picked
from wordknit.results.frames import Row

_RANKS = ("mrr", "hits@1", "hits@3", "hits@10", "mean_rank", "triples")


class SimilarityScores(Figures):
    spearman: float
    total: int
    scored: int
    skipped: float  # the share with a word that has no vector


class AnalogyScores(Figures):
    accuracy: float
    total: int
    scored: int
    skipped: float
    sections: dict[str, dict[str, Any]]  # the same four, for each

    def _rows(self) -> list[Row]:
        return [
            {"section": name, **picked(scores, "accuracy", "total", "scored", "skipped")}
            for name, scores in [("all", self), *self.sections.items()]
        ]


class RankingScores(Figures):
    """Filtered ranks of held-out triples. `hits@1`, `hits@3` and `hits@10` are keys too."""

    mrr: float
    mrr_error: float | None
    mean_rank: float
    triples: int
    in_training: int  # left out for that
    unseen: int  # with an id that the graph lacks; they count as misses
    reversed_in_training: int
    tails: dict[str, float]
    heads: dict[str, float]
    popularity: dict[str, float]  # a baseline
    signals: list[str]  # what ranks them. With a blend, the key `embedding` is a baseline too
    shapes: dict[str, dict[str, Any]]  # such as "1-N"
    relations: dict[str, dict[str, Any]]  # by id

    def _rows(self) -> list[Row]:
        groups = {
            "overall": {"both directions": self, "tails": self.tails, "heads": self.heads},
            "baseline": {key: self[key] for key in ("embedding", "popularity") if key in self},
            "shape": self.shapes,
            "relation": self.relations,
        }
        return [
            {"group": group, "key": key, "name": scores.get("name"), **picked(scores, *_RANKS)}
            for group, members in groups.items()
            for key, scores in members.items()
        ]

    def _title(self) -> str:
        return f"Filtered ranks of {counted(self.triples, 'triple')}. Ties get their mean rank."

    def _remarks(self) -> list[str]:
        counts = {
            "Left out, as they were trained on": self.in_training,
            "With an id that is not in the graph, and counted as misses": self.unseen,
            "With the reversed pair in training, a possible leak": self.reversed_in_training,
        }
        return [f"{remark}: {count:,}." for remark, count in counts.items() if count]


class LinkScores(Figures):
    f1: float
    precision: float
    recall: float
    links: int
    mentions: int  # gold ones
    not_in_graph: int  # of those; they count as missed
    dictionary: dict[str, Any]  # a baseline

    def _rows(self) -> list[Row]:
        return [
            {"method": method, **picked(scores, "f1", "precision", "recall", "links")}
            for method, scores in [("linker", self), ("dictionary", self.dictionary)]
        ]

    def _title(self) -> str:
        return f"Exact span and entity, on {counted(self.mentions, 'gold mention')}."

    def _remarks(self) -> list[str]:
        missing = counted(self.not_in_graph, "mention")
        return [f"The graph lacks the entity of {missing}, counted as missed."] * bool(
            self.not_in_graph
        )


class _LabelScores(Figures):
    kind: str  # of task
    metric: Literal["accuracy", "f1"]  # the one that counts for this task
    examples: int
    accuracy: float
    f1: float
    precision: float
    recall: float
    macro_f1: float
    labels: dict[str, dict[str, Any]]  # each one's F1, precision, recall and support
    no_relation: list[str]

    def _rows(self) -> list[Row]:
        return [{"label": label, **scores} for label, scores in self.labels.items()]

    def _title(self) -> str:
        score = f"{metric_title(self.metric)} {self[self.metric]:.3f}"
        return f"{score} and macro F1 {self.macro_f1:.3f}, on {counted(self.examples, 'example')}."


class TaskScores(_LabelScores):
    confusion: dict[str, Any]  # `labels`, and `counts` with a row for each gold one


class TunedTask(_LabelScores):
    """A task that was saved, with its scores on the validation examples."""

    task: str
    best_epoch: int
    settings: dict[str, Any]

    def _remarks(self) -> list[str]:
        return [
            f"Saved the task {self.task} as it was after epoch {self.best_epoch}. "
            "These examples chose that epoch, so a test set gives a fairer figure."
        ]


Scores: TypeAlias = SimilarityScores | AnalogyScores | RankingScores | LinkScores | TaskScores


def metric_title(metric: str) -> str:
    return "F1" if metric == "f1" else "Accuracy"
