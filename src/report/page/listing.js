// One function's source, shaded by count; in a difference, by the change of each line's share.

function heatOf(model, counts) {
  if (!counts.length) return 0;
  const [first, second] = model.sides;
  return second ? second.share(counts[1]) - first.share(counts[0]) : counts[0];
}

function noteRow(model, text) {
  return element("tr", "", ...model.sides.map(() => element("td")), element("td"), element("td", "note", text));
}

function unplacedNote(listing) {
  if (listing.rows.length) return "Without a line of this file:";
  return listing.file ? "The source file was not found." : "The source is unknown; --binary finds it.";
}

function showListing(model, index) {
  const listing = model.listings.get(index), body = byId("listing").tBodies[0];
  byId("selected").textContent = model.names[index];
  byId("file").title = listing?.file ?? "";
  byId("file").textContent = byId("file").title.split("/").at(-1);
  body.replaceChildren();
  if (!listing) return body.append(noteRow(model, "It has no counts of its own."));

  const label = place => model.sides[0].probes ? `probe ${place}` : `line ${place < 0 ? "" : "+"}${place}`;
  const unplaced = listing.unplaced.map(([place, ...counts]) => ["", label(place), ...counts]);
  const hottest = [...listing.rows, ...unplaced]
    .reduce((most, row) => Math.max(most, Math.abs(heatOf(model, row.slice(2)))), 0);
  let hottestRow;
  const addRow = ([number, text, ...counts]) => {
    const cells = model.sides.map((_, side) => element("td", "", counts.length ? formatCount(counts[side]) : ""));
    const row = element("tr", "", ...cells, element("td", "number", number), element("td", "text", text));
    const heat = heatOf(model, counts), hue = !model.isDifference ? 24 : heat > 0 ? 5 : 215;
    if (heat) row.style.background = `hsl(${hue} 95% 55% / ${0.06 + 0.5 * Math.abs(heat) / hottest})`;
    if (heat && Math.abs(heat) === hottest) hottestRow ??= row;
    body.append(row);
  };
  listing.rows.forEach((row, at) => {
    if (at && row[0] > listing.rows[at - 1][0] + 1) body.append(noteRow(model, "⋯"));
    addRow(row);
  });
  if (unplaced.length) body.append(noteRow(model, unplacedNote(listing)));
  unplaced.forEach(addRow);
  const pane = body.closest(".scroll");
  pane.scrollTop = (hottestRow?.offsetTop ?? 0) - pane.clientHeight / 2;
}
