// The sortable table of functions. It grows a page at a time, since a browser lays out long tables slowly.

const PAGE_ROWS = 200;

function columnsOf(model) {
  // Functions are numbered in the order of their names.
  const name = {title: "Function", value: index => index, format: index => model.names[index], isName: true};
  const ownShare = side => index => side.share(side.own[index]);
  const [first, second] = model.sides;
  if (second) {
    const change = index => ownShare(second)(index) - ownShare(first)(index);
    return [
      name,
      {title: "Change", hint: "In percentage points; sorted by size", value: change, format: formatChange},
      {title: "Self before", value: ownShare(first), format: formatShare},
      {title: "Self after", value: ownShare(second), format: formatShare},
    ];
  }
  return [
    name,
    {title: "Self", hint: "Samples in the function itself", value: index => first.own[index], format: formatCount},
    {title: "Share", hint: "Self, of all samples", value: ownShare(first), format: formatShare},
    {title: "Total", hint: "With all that lies below it in the graph", value: index => first.share(first.below[index]),
     format: formatShare},
    {title: "Entries", hint: "Sampled calls to it", value: index => first.entries[index], format: formatCount},
    {title: "Contexts", hint: "Its boxes in the graph", value: index => first.places[index], format: formatCount},
  ];
}

class FunctionTable {
  constructor(model, onSelect) {
    this.model = model;
    this.onSelect = onSelect;
    this.columns = columnsOf(model);
    this.matches = null;
    this.shown = new Map();
    for (const column of this.columns) {
      column.header = element("th", column.isName && "name", element("button", "", column.title));
      column.header.title = column.hint ?? "";
      column.header.onclick = () => this.sortBy(column);
    }
    byId("functions").tHead.append(element("tr", "", ...this.columns.map(column => column.header)));
    byId("more").onclick = () => this.showMore();
    this.sortBy(this.columns[1]);
  }

  sortBy(column) {
    const previous = column.header.ariaSort;
    const ascending = previous ? previous === "descending" : column.isName;
    for (const other of this.columns) other.header.ariaSort = null;
    column.header.ariaSort = ascending ? "ascending" : "descending";
    const keys = this.model.names.map((_, index) => Math.abs(column.value(index)));
    this.sorted = [...keys.keys()].sort((a, b) => ascending ? keys[a] - keys[b] : keys[b] - keys[a]);
    this.draw();
  }

  draw() {
    this.listed = this.matches ? this.sorted.filter(index => this.matches[index]) : this.sorted;
    this.shown.clear();
    byId("functions").tBodies[0].replaceChildren();
    byId("listed").textContent = formatCount(this.listed.length);
    this.showMore();
  }

  showMore() {
    for (const index of this.listed.slice(this.shown.size, this.shown.size + PAGE_ROWS)) {
      const cells = this.columns.map(column =>
        element("td", column.isName && "name", column.format(column.value(index))));
      const row = element("tr", index === this.chosen && "chosen", ...cells);
      cells[0].title = this.model.names[index];
      row.tabIndex = 0;
      row.onclick = () => this.onSelect(index);
      row.onkeydown = event => { if (event.key === "Enter") this.onSelect(index); };
      this.shown.set(index, row);
      byId("functions").tBodies[0].append(row);
    }
    byId("more").hidden = this.shown.size === this.listed.length;
  }

  choose(index) {
    this.shown.get(this.chosen)?.classList.remove("chosen");
    this.shown.get(index)?.classList.add("chosen");
    this.chosen = index;
  }
}
