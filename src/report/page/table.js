// The sortable tables of functions. Each shows a window of its rows, since a browser lays out long tables slowly.

const PAGE_ROWS = 200;

// A "minor" column is left out where the page is narrow. Functions are numbered in the order of their names.
function columnsOf(model) {
  const name = {title: "Function", kind: "name", value: index => index};
  const ownShare = side => index => side.share(side.own[index]);
  const [first, second] = model.sides;
  if (second) {
    return [
      name,
      {title: "Change", hint: "The change of its own share, in percentage points", format: formatChange,
       value: index => changeOfOwnShare(model, index), sortsFirst: true},
      {title: "Before", hint: "Its own share of the first profile", kind: "minor", value: ownShare(first),
       format: formatShare},
      {title: "After", hint: "Its own share of the second profile", value: ownShare(second), format: formatShare},
    ];
  }
  return [
    name,
    {title: "Self", hint: "The samples in the function itself", kind: "minor", value: index => first.own[index],
     format: formatCount},
    {title: "Share", hint: "Its own samples, as a share of all", value: ownShare(first), format: formatShare,
     sortsFirst: true},
    {title: "Total", hint: "Its share together with all that lies below it in the graph",
     value: index => first.share(first.below[index]), format: formatShare},
    {title: "Entries", hint: "The sampled calls to it", kind: "minor", value: index => first.entries[index],
     format: formatCount},
    {title: "Contexts", hint: "The number of its boxes in the graph", kind: "minor",
     value: index => first.contexts[index], format: formatCount},
  ];
}

// One table of all functions or, for a difference, one for each direction of change that occurs.
function makeTables(model, onChoose) {
  const all = [...model.keys.keys()], make = (...list) => new FunctionTable(model, onChoose, ...list);
  if (!model.isDifference) return [make("functions", "Functions", all)];
  return [["gainers", "Gained share", 1], ["losers", "Lost share", -1], ["unchanged", "Unchanged", 0]]
    .map(([id, title, sign]) => [id, title, all.filter(index => Math.sign(changeOfOwnShare(model, index)) === sign)])
    .filter(([, , functions]) => functions.length)
    .map(list => make(...list));
}

class FunctionTable {
  // `onChoose` is called with a function that the user chooses.
  constructor(model, onChoose, id, title, functions) {
    Object.assign(this, {model, onChoose, functions, columns: columnsOf(model), matches: null, extra: -1});
    const section = byId("function-list").content.firstElementChild.cloneNode(true);
    byId("lists").append(section);
    for (const part of ["scroll", "count", "earlier", "later", "none"]) this[part] = section.querySelector(`.${part}`);
    section.id = id;
    section.querySelector("h2").textContent = title;
    this.body = section.querySelector("tbody");
    for (const column of this.columns) {
      column.header = element("th", column.kind, element("button", "", column.title));
      column.header.title = column.hint ?? "";
      column.header.onclick = () => this.sortBy(column);
    }
    section.querySelector("thead").append(element("tr", "", ...this.columns.map(column => column.header)));
    this.earlier.onclick = () => this.showRows(this.first - PAGE_ROWS, this.end);
    this.later.onclick = () => this.showRows(this.first, this.end + PAGE_ROWS);
    this.sortBy(this.columns.find(column => column.sortsFirst));
  }

  sortBy(column) {
    const previous = column.header.ariaSort;
    const ascending = previous ? previous === "descending" : column.kind === "name";
    for (const other of this.columns) other.header.ariaSort = null;
    column.header.ariaSort = ascending ? "ascending" : "descending";
    const keys = this.model.keys.map((_, index) => Math.abs(column.value(index)));
    this.sorted = [...this.functions].sort((a, b) => ascending ? keys[a] - keys[b] : keys[b] - keys[a]);
    this.showFromTop();
  }

  // Lists the functions that have a flag in `matches`, or all if that is null, and also the function `extra`.
  filter(matches, extra) {
    Object.assign(this, {matches, extra});
    this.showFromTop();
  }

  showFromTop() {
    const isMatch = index => !this.matches || this.matches[index];
    this.listed = this.sorted.filter(index => isMatch(index) || index === this.extra);
    this.count.textContent = (this.matches ? `${formatCount(this.listed.filter(isMatch).length)} of ` : "") +
                             formatCount(this.sorted.length);
    this.none.hidden = !this.matches || this.listed.length > 0;
    this.showRows(0, PAGE_ROWS);
    this.scroll.scrollTop = 0;
  }

  showRows(first, end) {
    this.first = Math.max(first, 0);
    this.end = Math.min(end, this.listed.length);
    this.rows = new Map(this.listed.slice(this.first, this.end).map(index => [index, this.makeRow(index)]));
    this.body.replaceChildren(...this.rows.values());
    this.earlier.hidden = this.first === 0;
    this.later.hidden = this.end === this.listed.length;
    this.markSelected();
    this.fitNames();
  }

  makeRow(index) {
    const cells = this.columns.map(column => element("td", column.kind, column.format?.(column.value(index)) ?? ""));
    const row = element("tr", "", ...cells);
    row.title = this.model.names.whole[index];
    row.onclick = () => this.onChoose(index);
    row.onkeydown = event => this.press(event, index);
    return row;
  }

  // The names get the room that the figures leave.
  fitNames() {
    const cell = this.body.rows[0]?.cells[0];
    if (!cell) return;
    const room = roomIn(cell);
    for (const [index, row] of this.rows) row.cells[0].textContent = this.model.names.fitDistinct(index, room);
  }

  // The Tab key stops at only one row, and the arrow keys move on from there.
  markSelected(tabStop = this.rows.has(this.selected) ? this.selected : this.listed[this.first]) {
    for (const [index, row] of this.rows) {
      row.ariaSelected = String(index === this.selected);
      row.tabIndex = index === tabStop ? 0 : -1;
    }
  }

  select(index) {
    this.selected = index;
    if (this.reveal(index)) this.scrollTo(this.rows.get(index));
    this.markSelected();
  }

  // Moves the window to the function's row, if need be. Returns whether the table lists the function.
  reveal(index) {
    const rank = this.listed.indexOf(index);
    if (rank >= 0 && !this.rows.has(index)) this.showRows(rank - PAGE_ROWS / 2, rank + PAGE_ROWS / 2);
    return rank >= 0;
  }

  // Unlike scrollIntoView, this leaves the page itself where it is.
  scrollTo(row) {
    const pane = this.scroll, top = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    const header = this.columns[0].header.offsetHeight;
    pane.scrollTop += Math.min(top - header, 0) + Math.max(top + row.offsetHeight - pane.clientHeight, 0);
  }

  press(event, index) {
    const rank = this.listed.indexOf(index);
    const target = {ArrowUp: rank - 1, ArrowDown: rank + 1, Home: 0, End: this.listed.length - 1}[event.key];
    if (event.key === "Enter" || event.key === " ") {
      this.onChoose(index);
    } else if (target === undefined) {
      return;
    } else if (this.reveal(this.listed[target])) {
      const row = this.rows.get(this.listed[target]);
      this.markSelected(this.listed[target]);
      this.scrollTo(row);
      row.focus();
    }
    event.preventDefault();
  }
}
