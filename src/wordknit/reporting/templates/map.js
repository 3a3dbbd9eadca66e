"use strict";
// Draws and searches each map. Names reach the page only through textContent and fillText.

const NEIGHBOURS = 12;
const MATCHES = 50;
const MARGIN = 26;
const MOST_ZOOM = 40;
const PIXELS_PER_LABEL = 9000;
const LONGEST_LABEL = 26;

const folded = (text) => text.normalize("NFKC").toLowerCase().replaceAll("_", " ");
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const COLOURS = theme("groups").split(" ");

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** The rows of a table. Only the first of them have a point of their own. */
class Table {
  constructor(data) {
    Object.assign(this, data);
    const bytes = atob(data.vectors);
    this.vectors = new Int8Array(bytes.length);
    for (let at = 0; at < bytes.length; at++) this.vectors[at] = bytes.charCodeAt(at);
    this.rows = [...this.entries.keys()];
    this.lengths = this.rows.map((row) => Math.sqrt(this.dot(row, row)) || 1);
    this.spellings = this.entries.map(([name, , key = name]) => [folded(name), folded(key)]);
    this.guests = new Map();
  }

  name(row) {
    return this.entries[row][0];
  }

  dot(first, second) {
    const { vectors, dim } = this;
    let sum = 0;
    for (let at = 0; at < dim; at++) sum += vectors[first * dim + at] * vectors[second * dim + at];
    return sum;
  }

  nearest(row, count, among = this.rows.length) {
    const cosine = (other) => this.dot(row, other) / this.lengths[row] / this.lengths[other];
    const others = this.rows.slice(0, among).filter((other) => other !== row);
    const scored = others.map((other) => ({ row: other, cosine: cosine(other) }));
    return scored.sort((a, b) => b.cosine - a.cosine).slice(0, count);
  }

  /** Return x, y and group. A row without a point stands beside the nearest that has one. */
  point(row) {
    if (row < this.points.length) return this.points[row];
    if (!this.guests.has(row)) {
      const [x, y, group] = this.points[this.nearest(row, 1, this.points.length)[0].row];
      const reach = this.grid / 150;
      this.guests.set(row, [x + reach * Math.cos(row), y + reach * Math.sin(row), group]);
    }
    return this.guests.get(row);
  }

  colour(row) {
    return COLOURS[this.point(row)[2]];
  }

  /** Whole names come first, then those that start with the query, then those that hold it. */
  search(query) {
    const tiers = [[], [], []];
    this.spellings.forEach((spellings, row) => {
      if (spellings.includes(query)) tiers[0].push(row);
      else if (spellings.some((text) => text.startsWith(query))) tiers[1].push(row);
      else if (spellings.some((text) => text.includes(query))) tiers[2].push(row);
    });
    return tiers.flat();
  }
}

/** The canvas: dots, as many names as fit, panning and zooming. */
class Plane {
  constructor(canvas, table, choose) {
    Object.assign(this, { canvas, table, chosen: null, lit: [], hovered: null });
    this.view = { x: 0.5, y: 0.5, zoom: 1 };
    this.drawn = table.rows.slice(0, table.points.length);
    const first = table.first_named ?? 0;
    this.named = [...this.drawn.slice(first), ...this.drawn.slice(0, first)];
    this.listen(choose);
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  listen(choose) {
    const { canvas } = this;
    let press = null;
    canvas.addEventListener("pointerdown", (event) => {
      press = { x: event.offsetX, y: event.offsetY, view: this.view, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!press) return this.hover(this.rowAt(event));
      const [dx, dy] = [event.offsetX - press.x, event.offsetY - press.y];
      const [width, height] = this.span();
      press.hasMoved ||= Math.hypot(dx, dy) > 4;
      this.look(press.view.x - dx / width, press.view.y - dy / height, press.view.zoom);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (press && !press.hasMoved) choose(this.rowAt(event));
      press = null;
    });
    canvas.addEventListener("pointercancel", () => (press = null));
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the bare wheel scrolls the page
      event.preventDefault();
      const factor = Math.exp(-Math.max(-40, Math.min(event.deltaY, 40)) / 120);
      this.zoom(factor, event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
    }, { passive: false });
  }

  span() {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth, clientHeight].map((size) => (size - 2 * MARGIN) * this.view.zoom);
  }

  place(row) {
    const [[x, y], [width, height]] = [this.table.point(row), this.pixels];
    return [
      this.middle[0] + (x / this.table.grid - this.view.x) * width,
      this.middle[1] + (y / this.table.grid - this.view.y) * height,
    ];
  }

  isInView([x, y]) {
    return x >= 0 && y >= 0 && x <= 2 * this.middle[0] && y <= 2 * this.middle[1];
  }

  rowAt({ offsetX, offsetY }) {
    let [best, least] = [null, 12];
    for (const row of [...this.lit, ...this.drawn]) {
      const [x, y] = this.place(row);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  hover(row) {
    if (row === this.hovered) return;
    this.hovered = row;
    this.canvas.classList.toggle("pointing", row !== null);
    this.draw();
  }

  /** Keep the spot at this offset from the middle where it is. */
  zoom(factor, dx = 0, dy = 0) {
    const [{ x, y, zoom }, [width, height]] = [this.view, this.span()];
    const wanted = Math.max(1, Math.min(zoom * factor, MOST_ZOOM));
    const shift = 1 - zoom / wanted;
    this.look(x + (shift * dx) / width, y + (shift * dy) / height, wanted);
  }

  look(x, y, zoom) {
    const inside = (centre) => Math.max(0.5 / zoom, Math.min(centre, 1 - 0.5 / zoom));
    this.view = { x: inside(x), y: inside(y), zoom };
    this.draw();
  }

  light(rows, chosen = null) {
    Object.assign(this, { lit: rows, chosen });
    if (chosen === null || this.isInView(this.place(chosen))) return this.draw();
    const [x, y] = this.table.point(chosen);
    this.look(x / this.table.grid, y / this.table.grid, this.view.zoom);
  }

  draw() {
    const { canvas, chosen, lit, hovered } = this;
    this.middle = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    this.pixels = this.span();
    [canvas.width, canvas.height] = this.middle.map((half) => 2 * half * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min((this.drawn.length > 300 ? 2.6 : 4.5) * this.view.zoom ** 0.3, 6);
    pen.globalAlpha = lit.length ? 0.4 : 0.75;
    for (const row of this.drawn) this.dot(pen, row, radius);
    pen.globalAlpha = 1;
    if (chosen !== null) this.spokes(pen);
    for (const row of lit) this.dot(pen, row, radius + 0.8);
    const marked = [hovered, chosen].filter((row) => row !== null);
    pen.strokeStyle = theme("ink");
    pen.lineWidth = 1.5;
    for (const row of marked) {
      this.dot(pen, row, radius + 3);
      pen.stroke();
    }
    this.label(pen, marked);
  }

  dot(pen, row, radius) {
    pen.beginPath();
    pen.arc(...this.place(row), radius, 0, 2 * Math.PI);
    pen.fillStyle = this.table.colour(row);
    pen.fill();
  }

  spokes(pen) {
    pen.beginPath();
    for (const row of this.lit) {
      pen.moveTo(...this.place(this.chosen));
      pen.lineTo(...this.place(row));
    }
    pen.strokeStyle = theme("muted");
    pen.stroke();
  }

  /** Name the marked rows in full, then the lit ones, then the others while there is room. */
  label(pen, marked) {
    const [width, height] = this.middle.map((half) => 2 * half);
    const { fontFamily } = getComputedStyle(this.canvas);
    const [ink, soft, lit, boxes] = [theme("ink"), theme("soft"), new Set(this.lit), []];
    Object.assign(pen, { lineWidth: 3.5, lineJoin: "round", strokeStyle: theme("plane") });
    for (const row of new Set([...marked, ...this.lit, ...this.named])) {
      if (boxes.length > (width * height) / PIXELS_PER_LABEL) break;
      const [[x, y], isMarked] = [this.place(row), marked.includes(row)];
      const isChief = isMarked || lit.has(row);
      const gap = isChief && lit.size < MATCHES ? 1 : this.drawn.length > 300 ? 12 : 2;
      const isFree = (left, right, base) =>
        base > 12 && base < height - 3 &&
        boxes.every((box) => Math.abs(box.base - base) > 13 + gap || box.left > right + gap || box.right < left - gap);
      const bases = (isChief ? [-9, 17, -23, 31] : [-7, 15]).map((offset) => y + offset);
      // Measuring is slow, so a row with no room even for a letter is passed over first.
      if (!this.isInView([x, y]) || !bases.some((base) => isFree(x, x, base))) continue;
      const letters = [...this.table.name(row)];
      const isCut = !isMarked && letters.length > LONGEST_LABEL;
      const text = isCut ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : letters.join("");
      pen.font = `${isMarked ? "bold 13px" : "12px"} ${fontFamily}`;
      const length = pen.measureText(text).width;
      const left = Math.max(4, Math.min(x - length / 2, width - length - 4));
      const base = bases.find((baseline) => isFree(left, left + length, baseline)) ?? (isMarked ? bases[0] : null);
      if (base === null) continue;
      boxes.push({ left, right: left + length, base });
      pen.fillStyle = isChief || !lit.size ? ink : soft;
      pen.globalAlpha = isChief || !lit.size ? 1 : 0.7;
      pen.strokeText(text, left, base);
      pen.fillText(text, left, base);
    }
  }
}

/** A map with its panel, which lists the groups, a search's matches or a row's neighbours. */
class Explorer {
  constructor(root) {
    this.table = new Table(JSON.parse(root.querySelector("script").textContent));
    this.plane = new Plane(root.querySelector("canvas"), this.table, (row) => this.choose(row));
    this.counted = root.dataset.counted;
    [this.input, this.heading, this.list] = ["input", ".heading", "ol"].map((selector) => root.querySelector(selector));
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (event) => {
      // An input method, as for Chinese, takes Enter to confirm its characters.
      if (event.key === "Enter" && !event.isComposing && this.matches.length) this.choose(this.matches[0]);
    });
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.plane.zoom(Number(button.dataset.zoom)));
    }
    this.search();
  }

  search() {
    const { table } = this;
    const query = folded(this.input.value).trim();
    const found = query ? table.search(query) : [];
    this.matches = found.slice(0, MATCHES);
    this.plane.light(this.matches);
    if (!query) return this.showGroups();
    const count = found.length.toLocaleString("en");
    const told = found.length === 1 ? "1 match" : found.length ? `${count} matches` : "No match on this page";
    const items = this.matches.map((row) => this.item(row, table.name(row), "", () => this.choose(row)));
    this.show([element("small", told)], items);
  }

  showGroups() {
    const { table, plane } = this;
    const items = table.typical.map((rows) => {
      const members = plane.drawn.filter((row) => table.colour(row) === table.colour(rows[0]));
      const toggle = () => plane.light(plane.lit === members ? [] : members);
      return this.item(rows[0], rows.map((row) => table.name(row)).join(", "), members.length, toggle);
    });
    this.show([element("small", "Groups, by their typical members. Click a point for its neighbours.")], items);
  }

  choose(row) {
    if (row === null) {
      this.input.value = "";
      return this.search();
    }
    const { table } = this;
    const [name, count, key] = table.entries[row];
    const neighbours = table.nearest(row, NEIGHBOURS);
    const uses = count && `${count.toLocaleString("en")} ${this.counted}${count === 1 ? "" : "s"}`;
    const facts = [key, uses, "nearest by cosine"].filter(Boolean).join(" · ");
    this.plane.light([row, ...neighbours.map((near) => near.row)], row);
    const items = neighbours.map((near) =>
      this.item(near.row, table.name(near.row), near.cosine.toFixed(2), () => this.choose(near.row)));
    this.show([element("b", name), element("small", facts)], items);
  }

  item(row, text, figure, act) {
    const [item, button, swatch] = ["li", "button", "i"].map((tag) => element(tag));
    swatch.style.background = this.table.colour(row);
    button.title = text;
    button.append(swatch, element("bdi", text), element("small", figure));
    button.addEventListener("click", act);
    button.addEventListener("pointerenter", () => this.plane.hover(row));
    button.addEventListener("pointerleave", () => this.plane.hover(null));
    item.append(button);
    return item;
  }

  show(heading, items) {
    this.plane.hover(null);
    this.heading.replaceChildren(...heading);
    this.list.replaceChildren(...items);
    this.list.scrollTop = 0;
  }
}

for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
