// Joins the parts of the page.

function densityVerdict(model, side) {
  const {density, total} = side, wanted = model.wantedDensity, isDense = density >= wanted;
  const factor = (wanted / density).toFixed(1);
  const advice = isDense ? "" : density ? ` Record about ${factor} times as many.` : " Record more samples.";
  const figure = formatCount(Math.floor(10 * density) / 10);
  return element("p", isDense ? "dense" : "thin", model.isDifference ? `${side.path}: ` : "",
                 element("b", "", isDense ? "Dense enough." : "Too thin."),
                 ` Density ${figure} (${wanted} is wanted), from ${formatCount(total)} samples.${advice}`);
}

function main() {
  const model = loadModel(JSON.parse(byId("data").textContent));
  document.title = byId("title").textContent = model.sides.map(side => side.path).join(" → ");
  byId("density").append(...model.sides.map(side => densityVerdict(model, side)));

  const select = index => {
    table.choose(index);
    showListing(model, index);
  };
  const flame = new Flame(model, select), table = new FunctionTable(model, select);
  const lowered = model.names.map(name => name.toLowerCase());
  const search = () => {
    const query = byId("search").value.toLowerCase();
    const matches = flame.matches = table.matches = query ? lowered.map(name => name.includes(query)) : null;
    byId("matched").textContent =
      matches ? `${formatShare(flame.side.share(samplesMatching(model, flame.side, matches)))} of samples match` : "";
    flame.draw();
    table.draw();
  };

  byId("search").oninput = search;
  byId("reset").onclick = () => flame.zoom(0);
  byId("widths").hidden = byId("legend").hidden = !model.isDifference;
  byId("widths").onchange = event => {
    flame.side = model.sides[event.target.value];
    flame.zoom(0);
    search();
  };
  document.onkeydown = event => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") flame.zoom(0);
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  };
  window.onresize = () => flame.draw();

  if (model.names.length) select(table.sorted[0]);
  flame.zoom(0);
}

main();
