"""A saved comparison with invented figures."""

from wordknit import store


def write_result(project, name, **changes):
    def gain(low, high, **more):
        return {"gain": (low + high) / 2, "low": low, "high": high, **more}

    subsets = {"with_links": gain(0.1, 0.3, examples=90), "without_links": gain(0, 0, examples=10)}
    arm = {"mean": 0.5, "std": None, "learning_rate": 5e-5}
    result = {
        **{"encoder": {"architecture": "ernie", "steps": 5}, "inputs": {}},
        **{"kind": "text", "metric": "f1", "seeds": [0], "examples": 100, "majority": 0.25},
        "arms": {"plain": arm, "knowledge": arm | {"mean": 0.7}, "shuffled": arm},
        "gains": {
            "plain": gain(0.05, 0.35, **subsets),
            "shuffled": gain(-0.1, 0.3, with_links=None, without_links=None),
        },
        **{"verdict": "no clear effect", "reason": "Why.", "warnings": ["few."], "settings": {}},
    }
    (folder := project / "comparisons" / name).mkdir(parents=True)
    store.replace_versioned(folder / "result.json", result | changes)
