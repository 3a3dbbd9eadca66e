const MARGIN = 26;
const MOST_ZOOM = 40;
const PIXELS_PER_LABEL = 9000;
const LONGEST_LABEL = 26;
const FEW_LIT = 50;
const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const ZOOMS = { "+": 1.6, "=": 1.6, "-": 0.625 };

/** The canvas: dots, as many names as fit, panning and zooming. */
class Plane {
  constructor(canvas, table, choose) {
    Object.assign(this, { canvas, table, chosen: null, lit: [], hovered: null });
    this.view = { x: 0.5, y: 0.5, zoom: 1 };
    this.drawn = [...table.points.keys()];
    const first = table.first_named ?? 0;
    this.named = [...this.drawn.slice(first), ...this.drawn.slice(0, first)];
    this.followPointers(choose);
    this.followKeys();
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** A press chooses, a drag pans, and two fingers or Ctrl and the wheel zoom. */
  followPointers(choose) {
    const { canvas } = this;
    const pressed = new Map();
    const spot = (event) => [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
    let travel = 0;
    canvas.addEventListener("pointerdown", (event) => {
      travel = pressed.size ? Infinity : 0;
      pressed.set(event.pointerId, spot(event));
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const [before, now] = [pressed.get(event.pointerId), spot(event)];
      if (!before) return this.hover(this.rowAt(event));
      const other = [...pressed.values()].find((place) => place !== before);
      pressed.set(event.pointerId, now);
      travel += distance(before, now);
      if (other) this.zoomAt(other, (distance(now, other) || 1) / (distance(before, other) || 1));
      else this.pan(now[0] - before[0], now[1] - before[1]);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (pressed.delete(event.pointerId) && travel < 6) choose(this.rowAt(event));
    });
    canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the bare wheel scrolls the page
      event.preventDefault();
      this.zoomAt(spot(event), Math.exp(-Math.max(-40, Math.min(event.deltaY, 40)) / 120));
    }, { passive: false });
  }

  followKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return; // those are the browser's
      if (event.key in ZOOMS) this.zoom(ZOOMS[event.key]);
      else if (event.key in PANS && this.view.zoom > 1) this.pan(...PANS[event.key]);
      else return;
      event.preventDefault();
    });
  }

  span() {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth, clientHeight].map((size) => (size - 2 * MARGIN) * this.view.zoom);
  }

  place(row) {
    const [[x, y], [width, height]] = [this.table.point(row), this.pixels];
    return [this.middle[0] + (x - this.view.x) * width, this.middle[1] + (y - this.view.y) * height];
  }

  isInView([x, y]) {
    return x >= 0 && y >= 0 && x <= 2 * this.middle[0] && y <= 2 * this.middle[1];
  }

  rowAt({ offsetX, offsetY, pointerType }) {
    let [best, least] = [null, pointerType === "touch" ? 24 : 12];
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

  pan(dx, dy) {
    const [{ x, y, zoom }, [width, height]] = [this.view, this.span()];
    this.look(x - dx / width, y - dy / height, zoom);
  }

  /** Zoom on the chosen point, or else on the middle. */
  zoom(factor) {
    const [x, y] = this.chosen === null ? [this.view.x, this.view.y] : this.table.point(this.chosen);
    this.look(x, y, this.zoomedBy(factor));
  }

  /** Keep the spot at this offset from the middle where it is. */
  zoomAt([dx, dy], factor) {
    const [{ x, y, zoom }, [width, height]] = [this.view, this.span()];
    const shift = 1 - zoom / this.zoomedBy(factor);
    this.look(x + (shift * dx) / width, y + (shift * dy) / height, this.zoomedBy(factor));
  }

  zoomedBy(factor) {
    const zoom = Math.min(this.view.zoom * factor, MOST_ZOOM);
    return zoom < 1.01 ? 1 : zoom;
  }

  look(x, y, zoom) {
    const inside = (centre) => Math.max(0.5 / zoom, Math.min(centre, 1 - 0.5 / zoom));
    this.view = { x: inside(x), y: inside(y), zoom };
    this.canvas.classList.toggle("zoomed", zoom > 1);
    this.draw();
  }

  light(rows, chosen = null) {
    Object.assign(this, { lit: rows, chosen });
    if (chosen === null || this.isInView(this.place(chosen))) this.draw();
    else this.zoom(1);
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
      const gap = isChief && lit.size < FEW_LIT ? 1 : this.drawn.length > 300 ? 12 : 2;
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
