// Keeps the view in the page's URL, so that links, reloading and the Back button work. A view has these members:
//
//     zoom           a context
//     selected       a function, or -1
//     search         the text in the search field
//     listsSelected  whether the table lists the selected function although the search does not match it
//     side           the profile that gives the widths
//
// Contexts and functions are written as hashes of their names, so a link still works in a report of a newer profile.

class Address {
  constructor(model) {
    this.model = model;
    this.contextKeys = new Uint32Array(model.count);
    for (let at = 1; at < model.count; at++) {
      const mixed = Math.imul(this.contextKeys[model.parent[at]] ^ model.keys[model.functionOf[at]], 0x9e3779b1);
      this.contextKeys[at] = (mixed ^ mixed >>> 15) + 1;
    }
  }

  // `isStale` is set in the view if the address names a function or a context that this report lacks.
  read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const zoom = fields.has("zoom") ? this.contextKeys.indexOf(parseInt(fields.get("zoom"), 16)) : 0;
    const selected = this.model.keys.indexOf(parseInt(fields.get("function"), 16));
    return {
      zoom: Math.max(zoom, 0),
      selected,
      search: fields.get("search") ?? "",
      listsSelected: fields.has("listed"),
      side: fields.get("widths") === "before" ? 0 : this.model.sides.length - 1,
      isStale: zoom < 0 || (selected < 0 && fields.has("function")),
    };
  }

  // Adds an entry to the browser's history, or with `replace` changes the current one.
  write(view, replace) {
    const fields = new URLSearchParams();
    if (view.zoom) fields.set("zoom", this.contextKeys[view.zoom].toString(16));
    if (view.selected >= 0) fields.set("function", this.model.keys[view.selected].toString(16));
    if (view.search) fields.set("search", view.search);
    if (view.listsSelected) fields.set("listed", "1");
    if (this.model.isDifference && view.side === 0) fields.set("widths", "before");
    if (`${fields}` === location.hash.slice(1)) return;
    history[replace ? "replaceState" : "pushState"](null, "", `${location.href.split("#")[0]}#${fields}`);
  }
}
