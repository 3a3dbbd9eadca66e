import pytest
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import wordknit as wk
from invented import documents, write_tiny_bert
from wordknit.encoder.data.inputs import InputMaker
from wordknit.encoder.models.backbones import check_base_reads, start_from_base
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


def test_a_base_is_judged_by_the_letters_that_it_loses_and_not_by_tokens(maker):
    check_base_reads(maker.tokenizer, "tiny", [ENGLISH, "Чехов 😀😀😀 !!! ???", ""])
    check_base_reads(maker.tokenizer, "tiny", [])
    with pytest.raises(wk.WordknitError, match=r"'tiny' cannot read the corpus: 50%(?s:.*)er.base"):
        check_base_reads(maker.tokenizer, "tiny", ["a b c d e f голова"])


def test_a_bert_with_another_family_s_tokenizer_lays_out_pairs_as_that_does(tmp_path):
    bert = AutoTokenizer.from_pretrained(write_tiny_bert(tmp_path))
    bert.backend_tokenizer.post_processor = TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]", [("[CLS]", 2), ("[SEP]", 3)]
    )
    theirs = PreTrainedTokenizerFast(
        tokenizer_object=bert.backend_tokenizer, **bert.special_tokens_map
    )
    theirs.save_pretrained(tmp_path)
    start = start_from_base(str(tmp_path), EncoderSettings(), 6, 0)
    maker = InputMaker(start.tokenizer, None, None, start.network.config.pair_separators)
    [ids] = maker.pad([[maker.read(text).whole for text in ("tea", "the goat")]]).input_ids
    assert ids.tolist() == theirs("tea", "the goat")["input_ids"]
