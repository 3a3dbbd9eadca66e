"""PyKEEN's evaluator, on wordknit's vectors."""

import numpy as np
import pytest
import torch

import wordknit as wk
from entitysteps import PAPERS, VARIANTS, complex_of, rotate
from wordknit.entities.triples import renumbered


def as_pykeen(model):
    from pykeen.models import ERModel
    from pykeen.nn import modules
    from pykeen.triples import KGInfo

    name, norm = model.settings["model"], model.settings["norm"]
    relations, has_inverses = model.relations.matrix, model.inverse_relations is not None
    if has_inverses:  # PyKEEN puts each right after its relation
        relations = np.stack([relations, model.inverse_relations], 1).reshape(
            2 * len(relations), -1
        )
    entities, relations = torch.tensor(model.vectors.matrix), torch.tensor(relations)
    score = {
        "transe": modules.TransEInteraction(p=norm),
        "transh": lambda h, r, t: modules.TransHInteraction(norm, False)(
            h, r.chunk(2, -1)[::-1], t
        ),
        "complex": lambda *triple: modules.ComplExInteraction()(*map(complex_of, triple)),
        "rotate": lambda *triple: rotate(*triple, None),  # PyKEEN's takes L2, unlike the paper
    }[name]

    class Scores(modules.Interaction):
        def forward(self, h, r, t):
            return score(h, r, t)

    def fixed(table):
        return {"shape": table.shape[1], "initializer": lambda _: table}

    return ERModel(
        triples_factory=KGInfo(len(entities), len(model.relations), has_inverses),
        interaction=Scores(),
        entity_representations_kwargs=fixed(entities),
        relation_representations_kwargs=fixed(relations),
        random_seed=0,
    )


@pytest.mark.parametrize(("name", "norm"), [pair for pair in VARIANTS if pair[0] in PAPERS])
@pytest.mark.parametrize("loss", ["softmax", "margin"])
def test_the_figures_equal_pykeen_s(name, norm, loss, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))  # where importing it makes folders
    from pykeen.evaluation import RankBasedEvaluator

    rows = np.random.default_rng(0).integers([400, 3, 400], size=(6_000, 3))
    rows[:, 2] = (rows[:, 0] // 4 * (rows[:, 1] + 1) + rows[:, 2] % 9) % 400
    triples = list(dict.fromkeys(map(tuple, rows.astype(str).tolist())))
    test, valid, graph = map(wk.Graph, (triples[:200], triples[200:400], triples[400:]))
    model = wk.train_entities(
        graph, valid_triples=valid, model=name, norm=norm, loss=loss, dim=14, epochs=4, threads=1
    )
    ours = model.evaluate(triples=test)
    test, *known = (
        torch.tensor(renumbered(part, graph.entities, graph.relations)).long()
        for part in (test, valid, graph)
    )
    theirs = RankBasedEvaluator().evaluate(
        as_pykeen(model), test, batch_size=64, additional_filter_triples=known, use_tqdm=False
    )
    for side, figures in [("both", ours), ("head", ours["heads"]), ("tail", ours["tails"])]:
        for key in ("mrr", "mean_rank", "hits@1", "hits@3", "hits@10"):
            expected = theirs.get_metric(f"{side}.realistic.{key}")
            assert figures[key] == pytest.approx(expected, rel=1e-3), (side, key)
