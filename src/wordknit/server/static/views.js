// The service's answers as elements.

/** All that is shown passes through here, and `append` never reads a string as markup. */
function make(tagAndClass, ...children) {
  const [tag, className] = tagAndClass.split(".");
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const section = (id, title, ...children) => Object.assign(make("section", make("h2", title), ...children), { id });
const card = (title, note, rows) => make("div.card", make("h3", title), make("p.quiet", note), make("ol", ...rows));
const joined = (...facts) => facts.filter(Boolean).join(" · ");
const lastPart = (type) => (type.includes("://") ? type.split(/[/#]/).pop() : type);

export const remark = (text) => make("p.quiet", text);
export const distinct = (spans) => [...new Map(spans.map((span) => [span.entity, span])).values()];

function row(name, figure, ...notes) {
  const data = typeof figure === "number" ? make("data", figure.toFixed(3)) : figure;
  return make("li", make("bdi", name), data, ...notes.filter(Boolean).map((note) => make("small", note)));
}

/** Return a function that gives an item's id if its name is not the only one among these. */
const idIfShared = (all) => (name, id) => all.filter((other) => other.name === name).length > 1 && id;

// Spans count code points, where a JavaScript string counts UTF-16 units.
function marked(text, spans, labelOf) {
  const points = [...text], node = make("p.text");
  let at = 0;
  for (const span of spans) {
    const words = points.slice(span.start, span.end).join(""), label = labelOf(span);
    const mark = make("mark", make("span", words));
    if (label.toLowerCase() !== words.toLowerCase()) mark.append(make("small", label));
    node.append(points.slice(at, span.start).join(""), mark);
    at = span.end;
  }
  node.append(points.slice(at).join(""));
  node.dir = "auto";
  return node;
}

function neighbourCard(name, note, neighbours) {
  const id = idIfShared([{ name }, ...neighbours]);
  return card(name, note, neighbours.map((near) => row(near.name, near.score, id(near.name, near.key))));
}

const COSINES = "Neighbours have the most similar vectors. The figure is their cosine, which is at most 1.";

/** `linked` has an answer for each text. `shown` are the mentions that get a card, and `near` their neighbours. */
export function entities(linked, shown, near) {
  const count = distinct(linked.flatMap((answer) => answer.mentions)).length;
  const cards = shown.map(({ name, entity, types, score }, at) =>
    neighbourCard(name, joined(entity, ...types.map(lastPart), `link score ${score.toFixed(2)}`), near[at]?.similar ?? []));
  const notes = [
    !count && "No entity of the graph was found. “Look up a term” tries harder for one name.",
    count > shown.length && `The first ${shown.length} of ${count} entities are listed.`,
    count && "The link score is how sure the linker is, from 0 to 1.",
    near.length && COSINES,
  ];
  return section("entities", near.length ? "Entities and their neighbours" : "Entities",
    ...linked.map(({ text, mentions }) => marked(text, mentions, (mention) => mention.name)),
    make("div.cards", ...cards), remark(notes.filter(Boolean).join(" ")));
}

export function neighbours(answers) {
  const cards = answers.map(({ query, similar }) => neighbourCard(query, "", similar));
  return section("neighbours", "Neighbours",
    make("div.cards", ...cards), remark(cards.length ? COSINES : "None of these words has a vector."));
}

export function prediction(task, answer) {
  const title = `Prediction: ${task}`;
  if (answer instanceof Error) return section("prediction", title, make("p.problem", answer.message));
  if (answer.label === null) {
    const tags = answer.spans.length ? marked(answer.text, answer.spans, (span) => span.label) : remark("Nothing to tag.");
    return section("prediction", title, tags, make("div.cards", effects(answer, "the tags' mean probability")));
  }
  const scores = Object.entries(answer.scores).sort((a, b) => b[1] - a[1]); // keys like "1" lose their order
  const labels = card(answer.labels.join(", ") || "No label", "The likeliest labels, with their probabilities",
    scores.map(([label, score]) => row(label, score)));
  return section("prediction", title, make("div.cards", labels, effects(answer, `the probability of “${answer.label}”`)));
}

/** An entity's effect is the score less the score without it, so that a plus speaks for the answer. */
function effects(answer, measure) {
  const used = distinct([...answer.doubtful, ...answer.entities]), id = idIfShared(used);
  used.sort((a, b) => a.score_without - b.score_without);
  const rows = used.map((one) => row(one.name, signed(answer.score - one.score_without),
    joined(id(one.name, one.entity), answer.doubtful.includes(one) && "a doubtful link, which counts for less")));
  const note = used.length ? `How much each entity raises (+) or lowers (−) ${measure}` : "No entity of the graph had a part in it.";
  return Object.assign(card("Why", note, rows), { id: "effects" });
}

function signed(value) {
  const size = Math.abs(value).toFixed(3);
  if (!Number(size)) return make("data", size);
  return value > 0 ? make("data.raises", `+${size}`) : make("data.lowers", `−${size}`);
}

export function matches(found) {
  return section("matches", "What the term may mean",
    remark(found.length ? "Each entity has the probability that it is the one meant." : "No entity of the graph is like this term."),
    make("ol", ...found.map(({ name, key, score }) => row(name, score, key))));
}

const written = (head, relation, tail) => `${head} –${relation}→ ${tail}`;

/** `given` is a head, a relation and a tail, of which one may be null. */
export function completions(given, found) {
  return facts(found, ({ key, name, known }) => [
    written(...given.map((part) => part ?? name)),
    joined(given.includes(null) && key, known && "the graph has this fact"),
  ]);
}

export function suggestions(found) {
  return facts(found, (fact) => [written(fact.head_name, fact.relation_name, fact.tail_name), joined(fact.head, fact.tail)]);
}

function facts(found, describe) {
  const rows = found.map((fact) => {
    const [text, note] = describe(fact);
    return row(text, fact.probability, note, ...fact.reasons.map((reason) => `Because ${reason.text}`));
  });
  const told = "Each has a probability, which is estimated from the rest of the graph, and any facts that speak for it. Check them before you add them.";
  return section("facts", "Facts", remark(rows.length ? told : "No missing fact was found."), make("ol", ...rows));
}
