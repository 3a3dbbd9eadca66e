from pathlib import Path

import wordknit as wk
from wordknit.formats.readers.lists import OverrideLine
from wordknit.linking.candidates.overrides import BLOCKED, resolve_overrides


def test_a_rule_for_a_retired_entity_is_passed_over_with_a_warning(capsys):
    rules = [("Hg", "mercury"), ("Zn", "ZINC"), ("ore", "")]
    lines = [OverrideLine(Path("rules.txt"), at, *rule) for at, rule in enumerate(rules, 1)]
    graph = wk.Graph([("copper", "near", "zinc")])
    assert resolve_overrides(lines, graph, may_be_retired=True) == [("Zn", 1), ("ore", BLOCKED)]
    assert "line 1: passed over, as the graph has no 'mercury' now" in capsys.readouterr().err
