"""The verdict of a comparison, and the words in which the command and the report tell a result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

Gain: TypeAlias = Mapping[str, Any]  # with `gain`, `low` and `high`

_CONTROLS = {
    "plain": "the base model",
    "shuffled": "ERNIE with its entity vectors and features shuffled",
    "pretrained": "the base model after the same pretraining",
    "graph alone": "a linear model on the links and their features, with no network",
    "majority": "always the commonest label that counts",
}
_SUBSETS = {
    "with_links": "with links",
    "without_links": "without links",
    "unseen_entities": "with unseen entities",
}


def verdict(
    gains: Mapping[str, Gain], is_pretrained: bool = False, over_graph: Gain | None = None
) -> tuple[str, str]:
    """Return the verdict and its reason. `over_graph` is the gain over the graph alone."""
    outcome, reason = _against_controls(gains, is_pretrained)
    if over_graph and over_graph["gain"] < 0:
        margin = "by more than the noise" if over_graph["high"] < 0 else "though within the noise"
        reason += f" The graph alone, with no network, scores higher than ERNIE, {margin}."
    elif over_graph and over_graph["low"] <= 0:
        reason += " The graph alone, with no network, does about as well as ERNIE."
    return outcome, reason


def _against_controls(gains: Mapping[str, Gain], is_pretrained: bool) -> tuple[str, str]:
    """To help, the knowledge must beat every control. To hurt, it must lose to them all."""
    beats = {control: gain["low"] > 0 for control, gain in gains.items()}
    if gains["plain"]["high"] < 0:
        if is_pretrained and any(gain["high"] >= 0 for gain in gains.values()):
            return "no clear effect", (
                "The plain model is better, but as much pretraining without the knowledge does no "
                "better than with it. So the pretraining may be what harms: try encoder.steps=0."
            )
        return "hurts", "The plain model is better, by more than the noise."
    if not beats["plain"]:
        return "no clear effect", "The difference from the plain model is within the noise."
    if not beats.get("shuffled", True):
        return "no clear effect", (
            "It beats the plain model, but not the same network with a shuffled graph. So the gain "
            f"may come from the links{' or the pretraining' * is_pretrained}, not from the facts."
        )
    if not beats.get("pretrained", True):
        return "no clear effect", (
            "It beats the plain model, but not once that has had as much pretraining. "
            "So the gain may come from the corpus."
        )
    return "helps", "It beats every control by more than the noise."


def describe_verdict(result: Mapping[str, Any]) -> str:
    """Return "the graph helps", or the like."""
    subject = "the graph" if result["encoder"]["architecture"] == "ernie" else "this encoder"
    verb = "has no clear effect" if result["verdict"] == "no clear effect" else result["verdict"]
    return f"{subject} {verb}"


def describe_arm(name: str, encoder: str = "encoder") -> str:
    return _CONTROLS.get(name, f"the project's {encoder}")


def gain_rows(result: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Title the gain over each control, and that on each subset."""
    for control, gain in result["gains"].items():
        yield gain | {"title": f"over {control}", "is_subset": False}
        has_both = gain["with_links"] and gain["without_links"]
        for key in ["with_links", "without_links"] * bool(has_both) + ["unseen_entities"]:
            if subset := gain.get(key):
                title = f"{subset['examples']:,} {_SUBSETS[key]}"
                yield subset | {"title": title, "is_subset": True}
    if graph := result.get("graph_alone"):
        yield graph | {"title": "over the graph alone", "is_subset": False}


def baselines(result: Mapping[str, Any]) -> dict[str, float]:
    """Return the scores of those that have no network."""
    graph = result.get("graph_alone")
    return {"majority": result["majority"]} | ({"graph alone": graph["score"]} if graph else {})


def caveats(results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if len(results[0]["seeds"]) == 1:
        yield "With one seed, the intervals cover the choice of test examples and not of the seed."
    for warning in dict.fromkeys(text for result in results for text in result["warnings"]):
        yield f"Bear in mind: {warning}"
