// The functions' names: whole, shortened to the room that there is, and searched. base/short_name.h defines the folded
// and the bare form, which arrive as lists of parts.

const MIN_DIFFERENCE_LENGTH = 8; // fewer characters of a name would say nothing

function commonPrefixLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

class Names {
  constructor({names, foldedNames, bareNames, mangledNames}) {
    const partsIn = forms => names.map((name, index) => forms[index].length ? forms[index] : [name]);
    this.whole = names;
    this.mangled = [...names];
    for (const [index, name] of mangledNames) this.mangled[index] = name;
    this.folded = partsIn(foldedNames);
    this.bare = partsIn(bareNames);
  }

  // The longest label of at most `room` characters. The outer namespaces are dropped first, and the class last.
  fit(index, room) {
    const folded = this.folded[index], bare = this.bare[index];
    const labels = [this.whole[index]];
    for (let kept = folded.length; kept >= 2; kept--) labels.push(folded.slice(-kept).join("::"));
    if (bare.length >= 2) labels.push(bare.slice(-2).join("::"));
    labels.push(folded.at(-1), bare.at(-1));
    return labels.find(label => label.length <= room) ?? `${bare.at(-1).slice(0, Math.max(room - 1, 0))}…`;
  }

  // The functions with the same class and name as this one: overloads, instantiations and static functions.
  namesakes(index) {
    const keyOf = parts => parts.slice(-2).join("::");
    if (!this.groups) {
      this.groups = new Map();
      this.bare.map(keyOf).forEach((key, at) => this.groups.get(key)?.push(at) ?? this.groups.set(key, [at]));
    }
    return this.groups.get(keyOf(this.bare[index]));
  }

  // Like `fit`, but a function that would look like a namesake gets a number, and then as much as fits of the part of
  // its name where the two differ: `lexer<…>::get(…) #2 …wchar_t>::get(int)`.
  fitDistinct(index, room) {
    const group = this.namesakes(index), position = group.indexOf(index), whole = this.whole[index];
    // Functions are numbered in the order of their names, so the most similar name is a neighbour.
    const neighbours = [group[position - 1], group[position + 1]].flatMap(other => this.whole[other] ?? []);
    if (!neighbours.length || (whole.length <= room && !neighbours.includes(whole))) return this.fit(index, room);
    const number = ` #${position + 1}`, shortest = this.bare[index].slice(-2).join("::").length;
    const nameRoom = Math.min(room - number.length, Math.max(shortest, Math.floor(room * 0.6)));
    const label = this.fit(index, nameRoom) + number, left = room - label.length - " ……".length;
    let start = Math.max(...neighbours.map(other => commonPrefixLength(whole, other)));
    if (start === whole.length || left < MIN_DIFFERENCE_LENGTH) return label;
    while (start && /\w/.test(whole[start - 1])) start--;
    return `${label} …${whole.slice(start, start + left)}${start + left < whole.length ? "…" : ""}`;
  }

  // A flag for each function, or null for an empty search. Each form of the names is searched only if those before it
  // have no match, because in C++ nearly every whole name has "string" or "vector" among its template arguments.
  search(text) {
    const query = text.trim().toLowerCase().replaceAll("...", "…");
    if (!query) return null;
    const join = parts => parts.join("::");
    this.searched ??= [this.bare.map(join), this.folded.map(join), this.whole, this.mangled]
      .map(form => form.map(name => name.toLowerCase().replaceAll("...", "…")));
    const [bare, folded, whole, mangled] = this.searched;
    // In `lexer<…>::scan()`, the brackets stand for any arguments, and the parentheses mark the end of the name.
    const bareQuery = query.replace(/<…?>/g, "").replace(/\(…?\)?( const)?$/, "(");
    const tests = [
      at => bare[at].includes(query),
      at => bareQuery !== query && /\w/.test(bareQuery) && `${bare[at]}(`.includes(bareQuery),
      at => folded[at].includes(query),
      at => whole[at].includes(query),
      at => mangled[at].includes(query),
    ];
    let flags;
    for (const test of tests) {
      flags = bare.map((_, at) => test(at));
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
