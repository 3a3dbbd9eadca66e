// The page's forms: which are offered, what they ask of the service, and the wait for it.

import { call, checked, Locked } from "./client.js";
import * as views from "./views.js";

const MOST_CARDS = 24, NEIGHBOURS = 5, LISTED = 10;
const SECONDS_TO_WAIT = 60;
const HINTS = {
  typing: "Mark one mention with double brackets: [[Bob Dylan]] sang",
  relation: "Mark the head and then the tail with double brackets: [[Bob Dylan]] was born in [[Duluth]]",
};

const $ = (id) => document.getElementById(id);
const has = (part) => project.parts.includes(part);
const textIn = (id, what) => checked($(id).value, what, project.limits.text_characters);
const nameIn = (id) => checked($(id).value.trim(), id, project.limits.query_characters);
const isPair = () => project.tasks[$("task").value] === "pair";
let project, current;

/** Each form is offered if the server has one of its routes, and takes its example from the first. */
const FORMS = {
  ask: { routes: ["predict", "link", "similar"], answer: read },
  lookup: { routes: ["lookup"], answer: lookUp },
  links: { routes: ["complete"], answer: findLinks },
};
const examplesFor = (form) => FORMS[form].routes.flatMap((route) => project.examples[route] ?? []);

async function read(ask) {
  const task = $("task").value, sections = [];
  const texts = [textIn("text", "text"), ...(isPair() ? [textIn("text2", "other text")] : [])];
  if (task) {
    const answer = await ask("predict", { task, text: texts[0], text2: texts[1] }).catch((error) => error);
    sections.push(views.prediction(task, answer));
    texts[0] = answer.text ?? texts[0]; // without its [[marks]]
  }
  if (has("linker")) sections.push(await linkEach(ask, texts));
  else if (project.examples.similar) sections.push(await neighboursOfWords(ask, texts));
  return sections;
}

async function linkEach(ask, texts) {
  const linked = await ask("link", { texts });
  const shown = views.distinct(linked.flatMap((answer) => answer.mentions)).slice(0, MOST_CARDS);
  const queries = shown.map((mention) => mention.entity);
  const near = has("entities") ? await ask("similar", { queries, in: "entities", top: NEIGHBOURS }) : [];
  return views.entities(linked, shown, near);
}

/** Without a linker, each text as a whole and each of its words are looked up. */
async function neighboursOfWords(ask, texts) {
  const parts = new Intl.Segmenter(undefined, { granularity: "word" }).segment(texts.join("\n"));
  const words = [...parts].filter((part) => part.isWordLike).map((part) => part.segment);
  const queries = [...new Set([...texts.map((text) => text.trim()), ...words])]
    .filter((query) => query.length <= project.limits.query_characters).slice(0, project.limits.batch);
  const answers = await ask("similar", { queries, top: NEIGHBOURS });
  return views.neighbours(answers.filter((answer) => answer.similar).slice(0, MOST_CARDS));
}

async function lookUp(ask) {
  return [views.matches(await ask("lookup", { term: nameIn("term"), top: LISTED }))];
}

async function findLinks(ask) {
  const given = ["head", "relation", "tail"].map((id) => nameIn(id).replace(/^[?？]$/, "") || null);
  const [head, relation, tail] = given, gaps = given.filter((part) => !part).length;
  if (!head && !tail) return [views.suggestions(await ask("suggest", { relation, top: LISTED }))];
  if (gaps > 1) throw new Error("Fill in two of the three, or leave both the head and the tail empty.");
  return [views.completions(given, await ask("complete", { head, relation, tail, new: gaps > 0, top: LISTED }))];
}

async function unlock(ask) {
  project = await ask("project");
  const tasks = Object.keys(project.tasks), tabs = [...document.querySelectorAll("nav button")];
  $("served").textContent = `Serving ${[...project.parts, ...tasks.map((name) => `the task ${name}`)].join(", ")}.`;
  $("task").replaceChildren(...tasks.map((name) => new Option(name, name)));
  $("relations").replaceChildren(...project.relations.map((name) => new Option(name, name)));
  $("choice").hidden = !tasks.length;
  $("unlock").hidden = true;
  fitToTask();
  for (const tab of tabs) tab.hidden = !examplesFor(tab.dataset.form).length;
  const offered = tabs.filter((tab) => !tab.hidden);
  document.querySelector("nav").hidden = offered.length < 2;
  if (!offered.length) return [views.remark("There is nothing to try here, but the route /encode gives vectors.")];
  open(offered[0].dataset.form);
  return [];
}

function open(form) {
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = tab.dataset.form === form;
    $(tab.dataset.form).hidden = tab.dataset.form !== form;
  }
  $(form).querySelector("input, textarea").focus();
}

function fitToTask() {
  $("second").hidden = $("text2").disabled = !isPair();
  $("hint").textContent = HINTS[project.tasks[$("task").value]] ?? "";
}

function tryExample(form) {
  const example = examplesFor(form.id).find(({ task }) => !task || task === $("task").value);
  const values = { text: example.query, ...example };
  for (const field of form.querySelectorAll("input, textarea")) field.value = values[field.id] ?? "";
  form.requestSubmit();
}

/** Show what `answer` makes of the service. A later question, Stop or the time limit ends the wait. */
async function show(answer) {
  current?.abort();
  const turn = (current = new AbortController()), began = Date.now();
  const clock = setInterval(() => {
    const seconds = Math.round((Date.now() - began) / 1000);
    $("waited").textContent = `Working, for ${seconds} s`;
    if (seconds >= SECONDS_TO_WAIT) turn.abort(`No answer came within ${SECONDS_TO_WAIT} seconds. The server may be busy: try again, or with less.`);
  }, 1000);
  $("waited").textContent = "Working";
  $("problem").textContent = "";
  setBusy(true);
  const options = { token: $("token").value.trim(), signal: turn.signal, notices: [] };
  const outcome = await answer((route, body) => call(route, body, options)).catch((error) => error);
  clearInterval(clock);
  if (turn !== current) return;
  const problem = turn.signal.reason ?? outcome.message;
  $("result").replaceChildren(...(problem ? [] : [...options.notices.map(views.remark), ...outcome]));
  $("problem").textContent = problem ?? "";
  setBusy(false);
  if (outcome instanceof Locked) {
    $("unlock").hidden = false;
    $("token").focus();
  }
}

function setBusy(isBusy) {
  $("working").hidden = !isBusy;
  $("result").ariaBusy = isBusy;
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    show(FORMS[form.id]?.answer ?? unlock);
  });
  form.querySelector(".example")?.addEventListener("click", () => tryExample(form));
}
for (const tab of document.querySelectorAll("nav button")) {
  tab.addEventListener("click", () => show(async () => []).then(() => open(tab.dataset.form)));
}
$("stop").addEventListener("click", () => current.abort("Stopped."));
$("task").addEventListener("change", fitToTask);
$("ask").addEventListener("keydown", (event) => {
  // While Chinese is being typed, Enter picks a candidate.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.type !== "textarea") return;
  event.preventDefault();
  $("ask").requestSubmit();
});
// The link that `serve` prints holds the token after the "#", which is sent to no server.
const linkedToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (linkedToken) {
  $("token").value = linkedToken;
  history.replaceState(null, "", location.pathname);
}
show(unlock);
