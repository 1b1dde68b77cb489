// The selected function: its whole name, and its source shaded by count or by the change of each line's share.

const SOURCE_MAP_ADVICE = "Make the report in the top directory of the sources, or with --source-map=OLD=NEW.";
const BINARY_ADVICE = "Check that --binary names the build that was profiled.";

// Why a listing lacks text, and what to do. All keys but the first are written by listing.c.
const PROBLEMS = {
  noCounts: () => "This function has no counts of its own.",
  noBinary: () => "This report has no source, because it was made without --binary. Pass the binary that was profiled.",
  undeclared: (listing, binary) => `The debug information of ${binary} does not have this function. Either the ` +
    `compiler left none of its code, or the profile is of another build. ${BINARY_ADVICE}`,
  noFile: (listing, binary) => `The debug information of ${binary} gives no source line for this function. Unless ` +
    "the compiler generated the function, build with -g or -fdebug-info-for-profiling.",
  ambiguous: (listing, binary) => `Several functions in ${binary} have this name, and the profile does not say which ` +
    "of them it counts. Build with -funique-internal-linkage-names to tell them apart.",
  otherChecksum: (listing, binary) => `This function has other pseudo-probes in ${binary} than in a profile, so ` +
    `its counts cannot be placed. ${BINARY_ADVICE}`,
  unreadable: listing => `The source could not be read. ${listing.detail}. ${SOURCE_MAP_ADVICE}`,
  changed: listing => `${listing.detail}, so its text is left out. Check out the version that was built, or say ` +
    "where it is with --source-map=OLD=NEW.",
  newer: (listing, binary) => `${listing.file} is newer than ${binary}, whose debug information has no checksum of ` +
    "it. If the file was edited after the build, the counts are beside the wrong text.",
  tooShort: listing => `${listing.file} has only ${formatCount(listing.detail)} lines, and the counts lie beyond its ` +
    "end. If it is not the file that was compiled, say where that is with --source-map=OLD=NEW.",
};

function heatOf(model, counts) {
  if (!counts.length) return 0;
  const [first, second] = model.sides;
  return second ? second.share(counts[1]) - first.share(counts[0]) : counts[0];
}

function noteRow(model, text) {
  return element("tr", "", ...model.sides.map(() => element("td")), element("td"), element("td", "note", text));
}

// The counts that are on no line of the function's file, as rows. listing.h describes `where`.
function unplacedRows(model, listing) {
  const label = where => {
    if (where.file) return `line ${where.line} of ${where.file}`;
    if (typeof where !== "number") return "code that has no line";
    if (model.sides[0].probes) return `probe ${where}${listing.rows.length ? ", whose line is not known" : ""}`;
    return listing.file ? `offset +${where}, whose line is not known` : `line +${where} of the function`;
  };
  return listing.unplaced.map(([where, ...counts]) => ["", label(where), ...counts]);
}

function showLines(model, listing) {
  const body = byId("listing").tBodies[0], unplaced = unplacedRows(model, listing);
  const heatOfRow = row => Math.abs(heatOf(model, row.slice(2)));
  const hottest = [...listing.rows, ...unplaced].reduce((most, row) => Math.max(most, heatOfRow(row)), 0);
  const addRow = ([number, text, ...counts]) => {
    const cells = model.sides.map((_, side) => element("td", "", counts.length ? formatCount(counts[side]) : ""));
    cells.push(element("td", "number", number), element("td", number ? "text" : "note", text));
    const row = element("tr", "", ...cells);
    const heat = heatOf(model, counts);
    if (heat) row.style.background = colourOfLine(model, heat, hottest);
    return body.appendChild(row);
  };
  const hasText = !["unreadable", "changed"].includes(listing.problem);
  let centre, centreHeat = 0; // the hottest row that has a line
  listing.rows.forEach((row, at) => {
    const followsGap = at && row[0] > listing.rows[at - 1][0] + 1;
    if (followsGap && hasText) body.append(noteRow(model, "⋯"));
    const added = addRow(row);
    if (heatOfRow(row) > centreHeat) [centre, centreHeat] = [added, heatOfRow(row)];
  });
  // If the largest count has no line, its row sticks to the bottom of the pane, so that it is always in sight.
  unplaced.sort((a, b) => listing.rows.length ? heatOfRow(b) - heatOfRow(a) : 0);
  for (const row of unplaced) {
    const added = addRow(row);
    if (heatOfRow(row) <= centreHeat || heatOfRow(row) < hottest) continue;
    added.className = "pinned";
    const shade = added.style.backgroundColor; // it is translucent, and must hide the rows beneath
    added.style.background = `linear-gradient(${shade}, ${shade}) var(--panel)`;
    centreHeat = hottest;
  }
  const pane = body.closest(".scroll");
  pane.scrollTo(0, (centre?.offsetTop ?? 0) - pane.clientHeight / 2);
}

function fitListingTitle(model, index) {
  const title = byId("selected");
  title.textContent = model.names.fit(index, roomIn(title));
  byId("whole").hidden = title.textContent === model.names.whole[index];
}

function showListing(model, index) {
  const listing = model.listings.get(index);
  byId("whole-name").textContent = model.names.whole[index];
  byId("whole-name").scrollTop = 0;
  byId("copy").textContent = "Copy";
  byId("file").title = listing?.file ?? "";
  byId("file").textContent = byId("file").title.split("/").at(-1);
  fitListingTitle(model, index);
  const problem = PROBLEMS[listing ? listing.problem : "noCounts"]?.(listing, model.binary);
  byId("problem").textContent = problem ?? "";
  byId("problem").hidden = !problem;
  byId("listing").hidden = !listing;
  byId("listing").tBodies[0].replaceChildren();
  if (listing) showLines(model, listing);
}

function prepareListing(model) {
  const counts = model.isDifference ? ["Before", "After"] : ["Count"];
  const headers = [...counts, "Line"].map(title => element("th", "", title));
  byId("listing").tHead.append(element("tr", "", ...headers, element("th", "text", "Source")));
  // navigator.clipboard would not work on a page that is served without TLS.
  byId("copy").onclick = () => {
    getSelection().selectAllChildren(byId("whole-name"));
    byId("copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  byId("copy").onblur = () => { byId("copy").textContent = "Copy"; };
}
