"""The component in the real spaCy, found by its entry point."""

import pickle
import subprocess
import sys

import pytest
import spacy

import wordknit as wk
from invented import SENTENCE


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return wk.train(
        tmp_path_factory.mktemp("spacy") / "project",
        graph=[("Q1", "born_in", "Q2")],
        names={"Q1": "Bob Dylan", "Q2": "Duluth"},
        types={"Q1": "Person"},
        only="linker",
    ).path


def linker_in(path, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("wordknit", config={"path": str(path), **config})
    return nlp


def entities(doc):
    return [(span.text, span.label_, span.kb_id_) for span in doc.ents]


def test_links_become_entities_beside_those_that_were_there(path):
    nlp = linker_in(path)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "YEAR", "pattern": "1941"}, {"label": "X", "pattern": "Dylan"}])
    doc = nlp(text := "🎸 Bob Dylan was born in Duluth in 1941.")
    assert entities(doc) == [
        ("Bob Dylan", "Person", "Q1"),
        ("Duluth", "ENTITY", "Q2"),
        ("1941", "YEAR", ""),
    ]
    assert doc.spans["wordknit"].attrs["scores"] == [one.score for one in wk.load(path).link(text)]


def test_two_links_in_one_token_are_both_kept_as_spans(path):
    nlp = linker_in(path)
    doc = nlp(spacy.tokens.Doc(nlp.vocab, ["Duluth;Duluth"]))
    assert (len(doc.ents), len(doc.spans["wordknit"])) == (1, 2)


def test_a_pipeline_can_be_streamed_saved_and_pickled(path, tmp_path):
    nlp, texts = linker_in(path, types=["Person"]), ["Duluth", "", "Bob Dylan left Duluth"]
    nlp.to_disk(tmp_path)
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert list(map(entities, copy.pipe(texts))) == [[], [], [("Bob Dylan", "Person", "Q1")]]


def test_it_takes_an_export_and_refuses_any_other_folder(trained, tmp_path):
    trained.export("encoder", tmp_path / "model")
    found = [span.kb_id_ for span in linker_in(tmp_path / "model")(SENTENCE).ents]
    assert found == [mention.entity for mention in trained.link(SENTENCE)] != []
    with pytest.raises(wk.WordknitError, match="is not a wordknit project"):
        linker_in(tmp_path)


def test_a_pipeline_without_it_does_not_wait_for_wordknit():
    program = """if True:
        import sys, unittest.mock
        for name in ("spacy", "spacy.language", "spacy.tokens", "spacy.util"):
            sys.modules[name] = unittest.mock.MagicMock()
        import wordknit.integrations.spacy
        assert "numpy" not in sys.modules
    """
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
