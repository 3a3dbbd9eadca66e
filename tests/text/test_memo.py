from wordknit.text import memo


def test_a_memo_stays_small(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_WORDS", 2)
    upper = memo.Memo(str.upper)
    assert [upper[word] for word in ("a", "b", "c", "d" * 99)] == ["A", "B", "C", "D" * 99]
    assert list(upper) == ["c"]
