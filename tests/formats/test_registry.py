"""The contract of a file format. A new one is covered once it has a sample."""

import gzip
from contextlib import suppress

import pytest

import wordknit as wk
from samples import SAMPLES, Sample
from wordknit.examples import Example
from wordknit.formats import registry
from wordknit.formats.base import ExampleRow, FileFormat, texts_of
from wordknit.formats.files import read_lines
from wordknit.formats.readers.corpora import read_texts
from wordknit.formats.readers.examples import read_unlabelled


def read_notes(path, encoding, columns, is_labelled):
    for number, line in enumerate(read_lines(path, encoding), 1):
        label, _, text = line.strip().partition(" ")
        if text:
            yield ExampleRow(f"line {number}", "text", Example(text, (label,)))


# It stands for the formats that hold examples, or documents without being a wiki.
NOTES = FileFormat(
    "notes",
    endings=(".notes",),
    matches_opening=lambda opening, path: opening.startswith("%notes\n"),
    read_documents=texts_of(read_notes),
    read_examples=read_notes,
)
ROWS = [("Ansa sang", "music"), ("Brin sailed", "boats")]
NOTES_SAMPLE = Sample(
    "a.notes", "%notes\nmusic Ansa sang\nboats Brin sailed\n", None, list(dict(ROWS)), ROWS
)


def triples(path):
    graph = wk.read_graph(path)
    return [tuple(map(graph.name, triple)) for triple in graph.triples()]


READERS = {
    "triples": triples,
    "documents": lambda path: [document.text for document in wk.read_corpus(path)],
    "examples": lambda path: [(row.text, *row.labels) for row in wk.read_examples(path)],
}
KINDS = {"triples": "graph", "documents": "corpus", "examples": "examples"}


@pytest.fixture(params=[*registry.FORMATS, NOTES], ids=lambda format: format.name)
def format(request, monkeypatch):
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, NOTES])
    return request.param


@pytest.fixture
def sample(format, write):
    sample = NOTES_SAMPLE if format is NOTES else SAMPLES[format.name]
    for name, text in sample.beside:
        write(name, text)
    return sample


def held(format):
    return [what for what in READERS if getattr(format, f"read_{what}")]


def test_every_format_has_a_sample():
    names = [format.name for format in registry.FORMATS]
    assert sorted(names) == sorted(SAMPLES), "add one to SAMPLES in tests/support/samples.py"


def test_it_is_detected_by_its_name_and_by_its_opening(format, sample, write):
    assert registry.detect_format(write(sample.name, sample.text), "utf-8") is format
    for ending in format.endings:
        assert registry.detect_format(write(f"A{ending.upper()}.gz", ""), "utf-8") is format
    if format.matches_opening is not FileFormat("").matches_opening:
        assert registry.detect_format(write("download", sample.text), "utf-8") is format


@pytest.mark.parametrize("text", ["a\tr\tb\n", '{"text": "a"}\n', "Ansa sang.\n", "\n"])
def test_it_claims_no_table_or_plain_text(format, write, text):
    path = write("download", text)
    assert not format.matches_path(path)
    assert not format.matches_opening(text.lstrip(), path)


def test_it_reads_the_same_plain_compressed_and_as_windows_saves_it(format, sample, write):
    assert held(format) == [what for what in READERS if getattr(sample, what)] != []
    packed = write(f"{sample.name}.gz", gzip.compress(sample.text.encode()))
    windows = write(f"windows/{sample.name}", "\ufeff" + sample.text.replace("\n", "\r\n"))
    for name, text in sample.beside:
        write(f"windows/{name}", text)
    for what in held(format):
        for path in (write(sample.name, sample.text), packed, windows):
            assert READERS[what](path) == getattr(sample, what)


def test_its_texts_are_rows_to_answer_and_it_is_no_table(format, sample, write):
    path = write(sample.name, sample.text)
    if sample.documents:
        assert [row.text for row in read_texts(path, "utf-8", None)] == sample.documents
    if sample.examples:
        rows = read_unlabelled(path, wk.read_examples(path).kind, "utf-8", None)
        assert [row.example.text for row in rows] == [text for text, *_ in sample.examples]
    with pytest.raises(wk.WordknitError, match=r"no table or plain text\. It goes with \w+="):
        registry.open_table(path, "utf-8")


def test_what_it_does_not_hold_is_refused(format, sample, write):
    for what in READERS.keys() - held(format):
        with pytest.raises(wk.WordknitError, match=f"is {format.name}, and no table"):
            READERS[what](write(sample.name, sample.text))


def test_inspect_describes_it(format, sample, write):
    path = write(sample.name, sample.text)
    assert wk.inspect(path)["kind"] in map(KINDS.get, held(format))
    for what in held(format):
        described = wk.inspect(path, kind=KINDS[what])
        assert described["format"] == format.name
        assert described["counts"][what] == len(getattr(sample, what))


def test_an_empty_or_cut_off_file_gives_an_error_that_names_it(format, sample, write):
    packed = gzip.compress(sample.text.encode())
    for what in held(format):
        for name, contents in [(sample.name, ""), (f"{sample.name}.gz", packed[:-9])]:
            with pytest.raises(wk.WordknitError, match=name):
                READERS[what](write(name, contents))
        for end in range(1, len(sample.text), 1 + len(sample.text) // 40):
            with suppress(wk.WordknitError):  # a file that is cut between two records is valid
                assert READERS[what](write(sample.name, sample.text[:end]))
