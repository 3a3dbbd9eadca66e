const COLOURS = theme("groups").split(" ");

const folded = (text) =>
  text.normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'").replace(/[\s_]+/g, " ").trim();

/** The words or entities of one map, as `map_of` describes them. A row is a place in `entries`. */
class Table {
  static async unpack(base64) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return Object.assign(new Table(), await new Response(json).json());
  }

  get size() {
    return this.entries.name.length;
  }

  name(row) {
    return this.entries.name[row];
  }

  /** Return a row's neighbours, the nearest first, or null if the page does not have them. */
  nearest(row) {
    const list = this.neighbours[row];
    if (!list) return null;
    const count = list.length / 2;
    return list.slice(0, count).map((other, at) => ({ row: other, cosine: list[count + at] / 100 }));
  }

  /** Return x and y as shares of the map, and the group. A row without a point stands beside its host. */
  point(row) {
    const guest = row - this.points.length;
    const [x, y, group] = this.points[guest < 0 ? row : this.hosts[guest]];
    const reach = guest < 0 ? 0 : 1 / 150;
    const share = (value, step) => Math.max(0, Math.min(value / this.grid + reach * step, 1));
    return [share(x, Math.cos(row)), share(y, Math.sin(row)), group];
  }

  colour(row) {
    return COLOURS[this.point(row)[2]];
  }

  /**
   * Whole matches come first, then starts, then parts. Within each, a name or an id goes before an
   * alias, then one that is written just so, then the one that is used most.
   */
  search(typed) {
    const { name, key, aliases, uses } = this.entries;
    this.spellings ??= name.map((text, row) => [text, key[row], ...aliases[row]].map(folded));
    const [query, matches] = [folded(typed), []];
    const tests = [(text) => text === query, (text) => text.startsWith(query), (text) => text.includes(query)];
    this.spellings.forEach((spellings, row) => {
      if (!spellings.some(tests[2])) return;
      const tier = tests.findIndex((test) => spellings.some(test));
      const alias = aliases[row][spellings.findIndex(tests[tier]) - 2];
      const isAsTyped = [name[row], key[row], alias].includes(typed.trim());
      matches.push({ row, alias, isWhole: tier === 0, rank: 4 * tier + 2 * Boolean(alias) + !isAsTyped });
    });
    return matches.sort((a, b) => a.rank - b.rank || uses[b.row] - uses[a.row]);
  }
}
