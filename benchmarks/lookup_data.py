"""Graphs and terms for the lookup's benchmark, and for fitting its reranker."""

import string
from collections import Counter, defaultdict

import wordknit as wk
from wordknit.formats.readers.links import read_links
from wordknit.linking.candidates.aliases import weighted_aliases
from wordknit.linking.lookup.bags import normal_form, words_of


def read_aliases(folder):
    """Return a graph's aliases, and the row of each id."""
    names, aliases = folder / "names.tsv.gz", folder / "aliases.tsv.gz"
    graph = wk.read_graph(folder / "graph.tsv.gz", names=names, aliases=aliases)
    return weighted_aliases(graph), {entity: row for row, entity in enumerate(graph.entities)}


def read_documents(folder, *splits):
    paths = [folder / f"linking/{split}.jsonl.gz" for split in splits]
    return [document for path in paths for document in read_links(path, "utf-8")]


def wordings(documents, rows):
    """Pair each distinct wording with its commonest gold entity, or None if the graph lacks it."""
    written, entities = {}, defaultdict(Counter)
    for document in documents:
        for start, end, entity in document.mentions:
            text = document.text[start:end]
            entities[written.setdefault(text.lower(), text)][entity] += 1
    return [(text, rows.get(counts.most_common(1)[0][0])) for text, counts in entities.items()]


def hold_out(aliases, share, random):
    """Take synonyms out. Return the other aliases, and those taken whose words no alias has."""
    kept, taken, named = [], [], set()
    for alias in aliases:
        (taken if alias.entity in named and random.random() < share else kept).append(alias)
        named.add(alias.entity)
    bags = {_bag(alias.text) for alias in kept}
    return kept, [(alias.text, alias.entity) for alias in taken if _bag(alias.text) not in bags]


def _bag(text):
    return tuple(sorted(word.removesuffix("s") for word in words_of(normal_form(text))))


def with_typo(text, random):
    """Drop, add, change or swap a letter."""
    places = [at for at in range(1, len(text) - 1) if text[at - 1 : at + 2].isalpha()]
    if not places:
        return text
    at, letter = random.choice(places), random.choice(string.ascii_lowercase)
    pair = text[at : at + 2]
    return (
        text[:at]
        + random.choice([pair[1], letter + pair, letter + pair[1], pair[::-1]])
        + text[at + 2 :]
    )


def shortened(aliases, count, random):
    """Drop the commonest word of some longer aliases, as "low sodium" drops "level".

    Keep those of which that leaves no other entity's alias, shortened or whole.
    """
    bags = [words_of(normal_form(alias.text)) for alias in aliases]
    uses, owners, terms = Counter(word for bag in bags for word in bag), defaultdict(set), []
    for alias, bag in zip(aliases, bags, strict=True):
        owners[frozenset(bag)].add(alias.entity)
        if 3 <= len(bag) <= 5 and "," not in alias.text and min(map(len, bag)) > 2:
            bag.remove(max(bag, key=uses.__getitem__))
            owners[frozenset(bag)].add(alias.entity)
            terms.append((" ".join(bag), alias.entity))
    terms = [pair for pair in terms if len(owners[frozenset(pair[0].split())]) == 1]
    return random.sample(terms, min(count, len(terms)))


def other_phrases(documents, count, random):
    """Draw runs of one to four words that touch no gold mention."""
    phrases = set()
    while len(phrases) < count:
        document = random.choice(documents)
        start = document.text.find(" ", random.randrange(len(document.text))) + 1
        phrase = " ".join(document.text[start:].split(" ")[: random.randint(1, 4)])
        if all(end <= start or begin >= start + len(phrase) for begin, end, _ in document.mentions):
            phrases.add(phrase)
    return [(phrase, None) for phrase in sorted(phrases)]
