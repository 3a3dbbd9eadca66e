import pytest

from linkers import found, linker_for


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ARF. Acute renal failure (ARF); ARFs, DWARF", ["kidney"] * 4),
        ("见acute renal failure（ARF，同上）", ["kidney"] * 2),
        ("acute renal failures (ARFs) and ARF", ["kidney"] * 3),
        ("adenosine ribosylation factor (ARF) binds ARF", []),
        ("advanced renal failure (ARF)", ["renal failure"]),
        ("the ruins of old empires (Rome)", ["Rome"]),
        ("acute renal failure (WHO), and ARF", ["kidney", "fever"]),
        ("renal failure (K9), and K9 again", ["renal failure"] * 3),
        ("Rome (ARF), and ARF again", ["Rome", "fever", "fever"]),
        ("ARF (acute renal failure) passed. ARF", ["kidney"] * 3),
        ("ARF (adenosine ribosylation factor) binds ARF", []),
        ("ARF (seen in Rome)", ["fever", "Rome"]),
        ("Rome (IT), and IT again", ["Rome"]),
        ("renal failure (FR), and FR", ["renal failure"] * 3),
        ("acute renal failure (ARF: 3 cases), or [ARF]", ["kidney"] * 3),
        ("acute renal failure [ARF]", ["kidney"] * 2),
        ("theophylline (theo), then theo", ["theophylline"] * 3),
        ("theophylline (the) in the", ["theophylline"]),
        ("theophylline (TPX), then TPX", ["theophylline"] * 3),
        ("theophylline (TXZ), then TXZ", ["theophylline"]),
        ("acute renal failure\xa0\n(ARF). ARF", ["kidney"] * 3),
    ],
)
def test_an_abbreviation_means_what_its_document_says(text, expected):
    names = {"kidney": "acute renal failure", "fever": "ARF"}
    linker = linker_for("kidney", "fever", "renal failure", "Rome", "theophylline", names=names)
    assert [entity for _, entity in found(linker, text)] == expected
