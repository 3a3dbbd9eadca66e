"""What `compare` returns."""

from typing import Any, Literal

from wordknit.progress import counted
from wordknit.results import html
from wordknit.results.figures import Figures, picked
from wordknit.results.frames import Row
from wordknit.results.scores import metric_title
from wordknit.tasks.comparison.verdict import (
    baselines,
    caveats,
    describe_arm,
    describe_verdict,
    gain_rows,
)

_GAIN = ("gain", "low", "high")


class Comparison(Figures):
    verdict: Literal["helps", "hurts", "no clear effect"]
    reason: str
    kind: str  # of task
    metric: Literal["accuracy", "f1"]
    examples: int  # in the test set
    seeds: list[int]
    arms: dict[str, dict[str, Any]]
    gains: dict[str, dict[str, Any]]  # of the knowledge over each control, with a 95% interval
    majority: float
    graph_alone: dict[str, Any] | None
    encoder: dict[str, Any]
    settings: dict[str, Any]
    warnings: list[str]

    def _rows(self) -> list[Row]:
        arms = {name: {"mean": score} for name, score in baselines(self).items()} | self.arms
        gains = self.gains | {"graph alone": self.graph_alone or {}}
        return [
            {"arm": name, **picked(arm, "mean", "std"), **picked(gains.get(name, {}), *_GAIN)}
            | {"description": describe_arm(name)}
            for name, arm in arms.items()
        ]

    def _title(self) -> str:
        examples, seeds = counted(self.examples, "test example"), counted(len(self.seeds), "seed")
        return f"{metric_title(self.metric)} on {examples}, {seeds}."

    def _repr_html_(self) -> str:
        arms = [picked(dict(row), "arm", "mean", "std", "description") for row in self._rows()]
        gains = [
            {"gain of knowledge": "… on " * row["is_subset"] + row["title"], **_interval(row)}
            for row in gain_rows(self)
        ]
        curve = [
            {"training examples": point["examples"], **point["scores"], **_interval(point)}
            for point in self.get("curve", ())
        ]
        tables = (html.table(rows) for rows in (arms, gains, curve) if rows)
        return html.output(self._title(), *tables, self._verdict(), *caveats([self]))

    def _verdict(self) -> str:
        return f"Verdict: {describe_verdict(self)}. {self.reason}"


class Ranking(Figures):
    ranking: list[Comparison]  # the best first, each with its `project` and `against_first`

    def _rows(self) -> list[Row]:
        return [
            {"project": each["project"], **picked(each.arms["knowledge"], "mean", "std")}
            | picked(each["against_first"] or {}, *_GAIN)
            | {"plain": each.arms["plain"]["mean"], "verdict": each.verdict}
            for each in self.ranking
        ]

    def _title(self) -> str:
        return f"{self.ranking[0]._title()} The gain is against the first, with its 95% interval."

    def _remarks(self) -> list[str]:
        verdicts = [f"{each['project']}: {each._verdict()}" for each in self.ranking]
        return [*verdicts, *caveats(self.ranking)]


def _interval(gain: Row) -> dict[str, Any]:
    return {"gain": gain["gain"], "95% interval": f"{gain['low']:+.3f} to {gain['high']:+.3f}"}
