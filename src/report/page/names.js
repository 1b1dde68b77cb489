// The functions' names: whole, shortened to the room that there is, and searched. base/short_name.h defines the folded
// and the bare form, which arrive as lists of parts.

class Names {
  constructor({names, foldedNames, bareNames}) {
    const partsIn = forms => names.map((name, index) => forms[index].length ? forms[index] : [name]);
    this.whole = names;
    this.folded = partsIn(foldedNames);
    this.bare = partsIn(bareNames);
  }

  // The most telling label of at most `room` characters. The outer namespaces go first, and the class last.
  fit(index, room) {
    const folded = this.folded[index], bare = this.bare[index];
    const labels = [this.whole[index]];
    for (let kept = folded.length; kept >= 2; kept--) labels.push(folded.slice(-kept).join("::"));
    if (bare.length >= 2) labels.push(bare.slice(-2).join("::"));
    labels.push(folded.at(-1), bare.at(-1));
    return labels.find(label => label.length <= room) ?? `${bare.at(-1).slice(0, Math.max(room - 1, 0))}…`;
  }

  // A flag for each function, or null for an empty search. Whole names are searched only if no bare name matches,
  // because in C++ nearly every name has "string" or "vector" somewhere among its template arguments.
  search(text) {
    const query = text.trim().toLowerCase();
    if (!query) return null;
    this.searched ??= [this.bare.map(parts => parts.join("::")), this.folded.map(parts => parts.join("::")), this.whole]
      .map(form => form.map(name => name.toLowerCase()));
    let flags;
    for (const form of this.searched) {
      flags = form.map(name => name.includes(query));
      if (flags.includes(true)) break;
    }
    return flags;
  }
}

// The width of one character in an element whose font is monospaced.
function characterWidth(element) {
  const pen = characterWidth.pen ??= document.createElement("canvas").getContext("2d");
  const {fontSize, fontFamily} = getComputedStyle(element);
  pen.font = `${fontSize} ${fontFamily}`;
  return pen.measureText("m").width;
}

// The number of characters that fit on one line of such an element.
function roomIn(element) {
  const {paddingLeft, paddingRight} = getComputedStyle(element);
  const width = element.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight) - 1; // it is rounded
  return Math.floor(width / characterWidth(element));
}
