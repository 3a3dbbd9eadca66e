"""The verdict of a comparison, and the words in which the command and the report tell a result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_CONTROLS = {
    "plain": "the base model",
    "shuffled": "ERNIE with its entity vectors shuffled",
    "pretrained": "the base model after the same pretraining",
    "majority": "always the commonest label that counts",
}


def verdict(gains: Mapping[str, Mapping[str, Any]]) -> tuple[str, str]:
    """Return the verdict and its reason. To help, the knowledge must beat every control."""
    beats = {control: gain["low"] > 0 for control, gain in gains.items()}
    if gains["plain"]["high"] < 0:
        reason = "The plain model is better, by more than the noise."
        if "pretrained" in gains and gains["pretrained"]["high"] >= 0:
            reason += " As much pretraining without the knowledge does no better, so try less."
        return "hurts", reason
    if not beats["plain"]:
        return "no clear effect", "The difference from the plain model is within the noise."
    if not beats.get("shuffled", True):
        return "no clear effect", (
            "It beats the plain model, but not the same network with shuffled entity vectors. "
            "So the gain may come from the links or the pretraining, not from the graph's facts."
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
    """Title the gain over each control, and that on each subset if there are both."""
    for control, gain in result["gains"].items():
        yield gain | {"title": f"over {control}", "is_subset": False}
        if gain["with_links"] and gain["without_links"]:
            for key in ("with_links", "without_links"):
                title = f"{gain[key]['examples']:,} {key.replace('_', ' ')}"
                yield gain[key] | {"title": title, "is_subset": True}


def caveats(results: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if len(results[0]["seeds"]) == 1:
        yield "With one seed, the intervals cover the choice of test examples and not of the seed."
    for warning in dict.fromkeys(text for result in results for text in result["warnings"]):
        yield f"Bear in mind: {warning}"
