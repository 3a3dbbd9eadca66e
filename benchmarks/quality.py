"""The quality of word vectors. Both sides of a comparison are scored by this same code."""

from wordknit.words.model import WordModel

ENGLISH_TESTS = {
    "WS353": "similarity/en-ws353.tsv",
    "SimLex": "similarity/en-simlex999.tsv",
    "MEN": "similarity/en-men.tsv",
    "Analogies": "analogy/questions-words.txt",
}
CHINESE_TESTS = {"240": "similarity/zh-240.tsv", "297": "similarity/zh-297.tsv"}


def word_scores(vectors, data, tests):
    """Score any tool's vectors as `wordknit evaluate` does, which tests check against gensim."""
    model = WordModel(vectors, None, None, {}, [])
    return [
        model.evaluate(analogies=path)["accuracy"]
        if path.parent.name == "analogy"
        else model.evaluate(pairs=path)["spearman"]
        for path in (data / "word-eval" / name for name in tests.values())
    ]
