// Joins the parts of the page. Every action of the user changes the view, and the parts then show that view.

function describeSize(model, {path, total, density}) {
  const figures = `${formatCount(total)} samples, density ${formatCount(Math.round(10 * density) / 10)}`;
  return element("p", "", model.isDifference ? `${path}: ${figures}` : figures);
}

class Page {
  constructor(model) {
    this.model = model;
    this.address = new Address(model);
    this.flame = new Flame(model, context => this.chooseBox(context));
    this.tables = makeTables(model, index => this.chooseRow(index));
    this.firstListed = this.tables[0]?.sorted[0]; // is shown while nothing is selected
    prepareListing(model);
    this.show(this.address.read());
  }

  // Changes some members of the view, as a new step in the browser's history unless `replace` is set.
  go(changes, replace = false) {
    const view = {...this.view, ...changes, isStale: false};
    this.address.write(view, replace);
    this.show(view);
  }

  // A search that leaves the function out of the table gives way, so that the table can show it.
  chooseBox(context) {
    const selected = context ? this.model.functionOf[context] : this.view.selected;
    const isFilteredOut = context && this.matches && !this.matches[selected];
    this.go({zoom: context, selected});
    for (const table of this.tables) {
      if (isFilteredOut) table.filter(this.matches.map((matches, index) => matches || index === selected));
      table.select(this.listedFunction);
    }
  }

  chooseRow(index) {
    const context = largestContextOf(this.model, this.flame.side, index);
    this.go({selected: index, zoom: context ? this.flame.zoomThatShows(context) : this.view.zoom});
    this.flame.scrollTo(context);
  }

  // Typing is one step in the history, however many keys it takes.
  search(text) {
    this.go({search: text}, this.isTyping);
    this.isTyping = true;
  }

  show(view) {
    const {model} = this, previous = this.view, listedFunction = view.selected >= 0 ? view.selected : this.firstListed;
    this.view = view;
    this.isTyping = false;
    if (view.search !== previous?.search) {
      this.matches = model.names.search(view.search);
      for (const table of this.tables) table.filter(this.matches);
    }
    if (listedFunction !== this.listedFunction) {
      this.listedFunction = listedFunction;
      showListing(model, listedFunction);
      for (const table of this.tables) table.select(listedFunction);
    }
    this.flame.show(view, this.matches);
    if (byId("search").value !== view.search) byId("search").value = view.search;
    byId("matched").textContent = this.describeMatches();
    byId("widths").value = view.side;
    byId("reset").disabled = !view.zoom;
    byId("stale").hidden = !view.isStale;
  }

  describeMatches() {
    const {model, matches, flame: {side}} = this;
    if (!matches) return "";
    if (!matches.includes(true)) return "No function matches";
    return `${formatShare(side.share(samplesMatching(model, side, matches)))} of samples match`;
  }

  resize() {
    this.flame.show(this.view, this.matches);
    for (const table of this.tables) table.fitNames();
    if (this.listedFunction !== undefined) fitListingTitle(this.model, this.listedFunction);
  }

  press(event) {
    if (event.target === byId("search") || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.go({zoom: 0});
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  }
}

function main() {
  const model = loadModel(JSON.parse(byId("data").textContent));
  document.title = byId("title").textContent = model.sides.map(side => side.path).join(" → ");
  byId("density").append(...model.sides.map(side => describeSize(model, side)));
  byId("widths").hidden = byId("legend").hidden = !model.isDifference;

  const page = new Page(model);
  byId("search").oninput = event => page.search(event.target.value);
  byId("reset").onclick = () => page.go({zoom: 0});
  byId("widths").onchange = event => page.go({side: Number(event.target.value), zoom: 0});
  document.onkeydown = event => page.press(event);
  window.onpopstate = () => page.show(page.address.read());
  // Unlike the window's resize event, this also notices when a scroll bar appears.
  let width;
  new ResizeObserver(([{contentRect}]) => {
    if (contentRect.width !== width) requestAnimationFrame(() => page.resize());
    width = contentRect.width;
  }).observe(document.body);
}

main();
