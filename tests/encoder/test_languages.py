import pytest

import wordknit as wk
from families import sentencepiece, write_tiny_base
from invented import documents
from wordknit.encoder.loading import check_base_reads, start_from_base
from wordknit.inference.inputs import InputProcessor
from wordknit.settings.bases import default_base
from wordknit.settings.encoder import (
    CHINESE_BASE,
    ENGLISH_BASE,
    MULTILINGUAL_BASE,
    EncoderSettings,
)

ENGLISH = "The patient had a headache after taking the drug, and the doctor stopped it."
CHINESE = "患者服药后出现头痛，医生立即停止了用药。"
THAI = "ผู้ป่วยมีอาการปวดศีรษะหลังจากรับประทานยา"
OTHERS = [
    THAI,
    "환자는 약을 복용한 후 두통을 호소했다.",
    "После приёма препарата у пациента заболела голова.",
    "患者は薬を飲んだ後に頭痛を訴えた。",
    "東京都内の大学病院で新型薬剤の臨床試験を開始",
    "شعر المريض بصداع بعد تناول الدواء.",
    "दवा लेने के बाद मरीज़ को सिरदर्द हुआ।",
    "Ο ασθενής είχε πονοκέφαλο μετά το φάρμακο.",
    "Der Patient hatte nach der Einnahme Kopfschmerzen, und der Arzt setzte das Mittel ab.",
    "Le patient a eu mal au ventre après la prise du médicament.",
    "El paciente tuvo dolor de cabeza después de tomar el medicamento.",
    "Pasien mengalami sakit kepala setelah minum obat itu.",
    "Bệnh nhân bị đau đầu sau khi uống thuốc.",
    "Hasta ilacı aldıktan sonra baş ağrısı çekti.",
]


@pytest.mark.parametrize("text", OTHERS)
def test_another_language_gets_the_multilingual_base_alone_or_mixed_in(text):
    for sample in ([text], [ENGLISH, text, text], [CHINESE, text, text]):
        assert default_base(sample)[0] == MULTILINGUAL_BASE


@pytest.mark.parametrize(
    ("sample", "base"),
    [
        ([ENGLISH], ENGLISH_BASE),
        ([ENGLISH] * 3 + ["José von Müller met Чехов in 北京 😀 (α = 5 µg)"], ENGLISH_BASE),
        (["usb cable 2m black", "steel kettle 1.7 l"], ENGLISH_BASE),
        (list(documents()), ENGLISH_BASE),
        (["12 345", ""], ENGLISH_BASE),
        ([CHINESE], CHINESE_BASE),
        (["Bob Dylan 写了一首很有名的歌，叫做答案在风中飘"], CHINESE_BASE),
        ([CHINESE, ENGLISH], MULTILINGUAL_BASE),
    ],
)
def test_english_and_chinese_keep_their_own(sample, base):
    name, reason = default_base(sample)
    assert (name, bool(reason)) == (base, base != ENGLISH_BASE)


def test_a_base_is_judged_by_the_letters_that_it_loses_and_not_by_tokens(processor):
    check_base_reads(processor.tokenizer, "tiny", [ENGLISH, "Чехов 😀😀😀 !!! ???", ""])
    check_base_reads(processor.tokenizer, "tiny", [])
    with pytest.raises(wk.WordknitError, match=r"'tiny' cannot read the corpus: 50%(?s:.*)er.base"):
        check_base_reads(processor.tokenizer, "tiny", ["a b c d e f голова"])


def test_a_bert_with_another_family_s_tokenizer_lays_out_pairs_as_that_does(tmp_path):
    """The multilingual MiniLM is one: two separators, and the second text is of type 0 too."""
    theirs = sentencepiece()
    base = write_tiny_base(tmp_path, "bert", tokenizer=theirs)
    initial, texts = start_from_base(str(base), EncoderSettings(), 6, 0), ("tea", "the goat")
    config = initial.network.config

    def laid_out():
        processor = InputProcessor(initial.tokenizer, config=config)
        return processor.pad([[processor.read(text).whole for text in texts]])

    batch = laid_out()
    assert batch.input_ids.tolist() == [theirs(*texts)["input_ids"]]
    assert not batch.token_type_ids.any()
    config.pair_separators = 2  # a model of format 1, which learned from types
    old = laid_out().tensors(None)
    assert old["input_ids"].tolist() == batch.input_ids.tolist()
    first = len(theirs("tea")["input_ids"]) + 1
    assert old["token_type_ids"].tolist() == [[0] * first + [1] * (batch.input_ids.size - first)]
