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
    this.firstListed = this.tables[0]?.sorted[0]; // the function whose source is shown while nothing is selected
    prepareListing(model);
    this.show(this.address.read());
  }

  // Changes some members of the view, as a new step in the browser's history unless `replace` is set.
  go(changes, replace = false) {
    const view = {...this.view, ...changes, isStale: false};
    this.address.write(view, replace);
    this.show(view);
  }

  // The table shows the chosen function even if the search does not match it.
  chooseBox(context) {
    if (!context) return this.go({zoom: 0});
    const selected = this.model.functionOf[context];
    this.go({zoom: context, selected, listsSelected: this.isFilteredOut(selected)});
    for (const table of this.tables) table.select(selected);
  }

  isFilteredOut(index) {
    return this.matches !== null && !this.matches[index];
  }

  chooseRow(index) {
    const context = largestContextOf(this.model, this.flame.side, index);
    const zoom = context ? this.flame.zoomThatShows(context) : this.view.zoom;
    this.go({selected: index, zoom, listsSelected: this.isFilteredOut(index)});
    this.flame.scrollTo(context);
  }

  // One search is one step in the history, however many keys it takes. Deleting the search is a further step, so the
  // text that was typed is first put back into the current step.
  search(text) {
    const {typing, view} = this, isDeleted = text === "" || text === typing?.before;
    if (typing && isDeleted) this.address.write({...view, search: typing.typed}, true);
    this.go({search: text, listsSelected: false}, Boolean(typing) && !isDeleted);
    if (isDeleted) return;
    const typed = typing && text.length < view.search.length ? typing.typed : text;
    this.typing = {before: typing?.before ?? view.search, typed};
  }

  endTyping() {
    this.typing = null;
  }

  show(view) {
    const {model} = this, previous = this.view, listedFunction = view.selected >= 0 ? view.selected : this.firstListed;
    this.view = view;
    this.endTyping();
    const searchChanged = view.search !== previous?.search, extra = view.listsSelected ? view.selected : -1;
    if (searchChanged) this.matches = model.names.search(view.search);
    for (const table of this.tables) {
      const rowsChanged = searchChanged || extra !== table.extra;
      if (rowsChanged) table.filter(this.matches, extra);
      if (rowsChanged || listedFunction !== this.listedFunction) table.select(listedFunction);
    }
    if (listedFunction !== this.listedFunction) {
      this.listedFunction = listedFunction;
      showListing(model, listedFunction);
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
    if (event.ctrlKey || event.metaKey) return;
    const isInSearch = event.target === byId("search");
    if (event.key === "Escape") {
      event.preventDefault();
      if (isInSearch && this.view.search) this.search("");
      else this.go({zoom: 0});
    }
    if (event.key === "/" && !isInSearch) {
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
  byId("search").onchange = () => page.endTyping();
  // Typing over the whole text starts another search.
  byId("search").onbeforeinput = ({target: field, inputType}) => {
    if (inputType.startsWith("insert") && field.selectionEnd - field.selectionStart === field.value.length &&
        inputType !== "insertCompositionText") page.endTyping();
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => page.flame.draw();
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
