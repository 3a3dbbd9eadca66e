const MATCHES = 50;

/** A map with its panel, which lists the groups, a search's matches or a row's neighbours. */
class Explorer {
  constructor(root, table) {
    Object.assign(this, { table }, root.dataset);
    this.plane = new Plane(root.querySelector("canvas"), table, (row) => this.choose(row));
    [this.input, this.heading, this.list] = ["input", ".heading", "ol"].map((selector) => root.querySelector(selector));
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (event) => {
      // An input method, as for Chinese, takes Enter to confirm its characters.
      if (event.key === "Enter" && !event.isComposing && this.best) this.choose(this.best.row);
    });
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.plane.zoom(ZOOMS[button.dataset.zoom]));
    }
    this.input.disabled = false;
    this.search();
  }

  search() {
    const { table } = this;
    const isBlank = !folded(this.input.value);
    const found = isBlank ? [] : table.search(this.input.value);
    const matches = found.slice(0, MATCHES);
    // What was typed may be the whole name of a row that the page lacks. Enter then takes no other.
    const mayBeMissing = table.size < table.total && !found[0]?.isWhole;
    this.best = mayBeMissing ? null : found[0];
    this.plane.light(matches.map((match) => match.row));
    if (isBlank) return this.showGroups();
    let told = found.length ? counted(found.length, "match", "matches") : "No match";
    if (found.length > MATCHES) told = `The first ${MATCHES} of ${told}`;
    if (mayBeMissing) {
      told += ` on this page, which lacks ${(table.total - table.size).toLocaleString("en")} of the ${this.things}.`;
      told += " “wordknit similar” knows them all.";
    }
    this.show([element("small", told)], matches.map(({ row, alias }) => this.rowItem(row, "", alias)));
  }

  showGroups() {
    const { table, plane } = this;
    const items = table.typical.map((rows) => {
      const members = plane.drawn.filter((row) => table.colour(row) === table.colour(rows[0]));
      const toggle = () => plane.light(plane.lit === members ? [] : members);
      const names = rows.map((row) => table.name(row)).join(", ");
      return this.item(rows[0], names, "", counted(members.length, "point"), toggle);
    });
    this.show([element("small", "The map's groups, by typical members. Choose a point for its neighbours.")], items);
  }

  choose(row) {
    if (row === null) {
      this.input.value = "";
      return this.search();
    }
    const neighbours = this.table.nearest(row);
    const told = neighbours ? "Its nearest neighbours, by cosine:"
      : "This page does not have its neighbours. “wordknit similar” lists them.";
    this.plane.light([row, ...(neighbours ?? []).map((near) => near.row)], row);
    this.show(
      [element("b", this.table.name(row)), element("small", this.facts(row)), element("small", told)],
      (neighbours ?? []).map((near) => this.rowItem(near.row, near.cosine.toFixed(2))),
    );
  }

  /** Return what tells a row from another of its name. */
  facts(row) {
    const { key, uses, note } = this.table.entries;
    return [key[row], uses[row] && counted(uses[row], this.counted), note[row]].filter(Boolean).join(" · ");
  }

  rowItem(row, figure, alias) {
    const facts = [alias && `alias “${alias}”`, this.facts(row)].filter(Boolean).join(" · ");
    return this.item(row, this.table.name(row), facts, figure, () => this.choose(row));
  }

  item(row, text, facts, figure, act) {
    const [item, button, swatch] = ["li", "button", "i"].map((tag) => element(tag));
    swatch.style.background = this.table.colour(row);
    button.title = [text, facts].filter(Boolean).join("\n");
    button.append(swatch, element("bdi", text), element("data", figure), element("small", facts));
    button.addEventListener("click", act);
    button.addEventListener("pointerenter", () => this.plane.hover(row));
    button.addEventListener("pointerleave", () => this.plane.hover(null));
    item.append(button);
    return item;
  }

  show(heading, items) {
    const hadFocus = this.list.contains(document.activeElement);
    this.plane.hover(null);
    this.heading.replaceChildren(...heading);
    this.list.replaceChildren(...items);
    this.list.scrollTop = 0;
    if (hadFocus) (this.list.querySelector("button") ?? this.input).focus({ preventScroll: true });
  }
}

for (const root of document.querySelectorAll(".explorer")) {
  new Explorer(root, await Table.unpack(root.querySelector("script").textContent));
}
