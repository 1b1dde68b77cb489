// The profiles, as flat arrays. Contexts are in depth-first order, and context 0 is the root above them all.

function loadModel(data) {
  const count = data.tree.length / 2 + 1;
  const model = {
    names: new Names(data),
    keys: data.keys, // a hash of each function's name
    binary: data.binary,
    count,
    depth: new Int32Array(count),
    functionOf: new Int32Array(count).fill(-1),
    parent: new Int32Array(count).fill(-1),
    end: new Int32Array(count), // the index after the context's last descendant
    listings: new Map(data.listings.map(listing => [listing.function, listing])),
    isDifference: data.sides.length === 2,
  };
  const path = [0];
  for (let at = 1; at < count; at++) {
    const depth = model.depth[at] = data.tree[2 * at - 2] + 1;
    model.functionOf[at] = data.tree[2 * at - 1];
    model.parent[at] = path[depth - 1];
    path[depth] = at;
  }
  for (let at = count - 1; at >= 0; at--) {
    model.end[at] ||= at + 1;
    if (at) model.end[model.parent[at]] ||= model.end[at];
  }
  model.sides = data.sides.map(side => loadSide(model, side));
  return model;
}

function loadSide(model, side) {
  const inclusive = new Float64Array(model.count);
  inclusive.set(side.self, 1);
  for (let at = model.count - 1; at; at--) inclusive[model.parent[at]] += inclusive[at];

  const functions = model.keys.length;
  const own = new Float64Array(functions), below = new Float64Array(functions);
  const contexts = new Int32Array(functions);
  const countedUntil = new Int32Array(functions); // so that recursion counts once
  for (let at = 1; at < model.count; at++) {
    const index = model.functionOf[at];
    own[index] += side.self[at - 1];
    contexts[index] += inclusive[at] > 0;
    if (at >= countedUntil[index]) {
      below[index] += inclusive[at];
      countedUntil[index] = model.end[at];
    }
  }
  const total = inclusive[0];
  return {...side, inclusive, own, below, contexts, total, share: samples => total ? samples / total : 0};
}

// The figure by which a difference lists and colours a function.
function changeOfOwnShare({sides: [before, after]}, index) {
  return after.share(after.own[index]) - before.share(before.own[index]);
}

// The samples in or below any function whose flag is set.
function samplesMatching(model, side, flags) {
  let samples = 0;
  for (let at = 1; at < model.count;) {
    const matches = flags[model.functionOf[at]];
    if (matches) samples += side.inclusive[at];
    at = matches ? model.end[at] : at + 1;
  }
  return samples;
}

// The context in which a function has most samples on this side, or 0 if it has none.
function largestContextOf(model, side, index) {
  let largest = 0, samples = 0;
  for (let at = 1; at < model.count; at++)
    if (model.functionOf[at] === index && side.inclusive[at] > samples) [largest, samples] = [at, side.inclusive[at]];
  return largest;
}

const byId = id => document.getElementById(id);
const formatCount = new Intl.NumberFormat("en-US").format;
const formatShare = share => `${(100 * share).toFixed(2)}%`;

// A change of share, in percentage points. One that is not zero never looks like zero.
function formatChange(change) {
  const points = Math.abs(100 * change);
  return `${change < 0 ? "−" : "+"}${points && points < 0.01 ? "<0.01" : points.toFixed(2)}`;
}

// Strings become text nodes, so that nothing from a profile is ever parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}
