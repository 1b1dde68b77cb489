// The flame graph, with callers above callees. Only boxes wide enough to see are visited, which keeps it quick.

const ROW_HEIGHT = 19, MIN_BOX_WIDTH = 0.5, MIN_LABEL_WIDTH = 24;
const MAX_ROWS = 400; // browsers limit the height of a canvas
const MAX_CALLER_ROWS = 8; // above the zoomed box

class Flame {
  // `onChoose` is called with the context of a box that the user chooses.
  constructor(model, onChoose) {
    this.model = model;
    this.onChoose = onChoose;
    this.canvas = byId("flame");
    // The pane keeps its height at every zoom, so that the table below never moves away under the pointer.
    byId("viewport").style.height = `${(model.depth.reduce((a, b) => Math.max(a, b)) + 1) * ROW_HEIGHT}px`;
    this.cursor = 0; // the context that the arrow keys have reached
    this.canvas.onmousemove = event => this.describe(this.boxAt(event)?.context ?? this.zoom);
    this.canvas.onmouseleave = () => this.describe(this.zoom);
    this.canvas.onclick = event => {
      const box = this.boxAt(event);
      if (box) onChoose(box.context);
    };
    this.canvas.onkeydown = event => this.press(event);
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
  }

  show({zoom, side, selected}, matches) {
    const moved = zoom !== this.zoom || this.model.sides[side] !== this.side;
    Object.assign(this, {zoom, side: this.model.sides[side], selected, matches});
    if (moved) {
      this.cursor = zoom;
      byId("viewport").scrollTop = 0;
    }
    this.rows = this.layOut(this.canvas.clientWidth);
    this.draw();
    this.describe(zoom);
  }

  // A zoom at which the context's box has room for a label: the present one if possible, or else the widest view.
  zoomThatShows(context) {
    const {parent} = this.model, {inclusive} = this.side;
    const isWideIn = zoom => inclusive[context] * this.canvas.clientWidth >= inclusive[zoom] * MIN_LABEL_WIDTH;
    if (this.find(context)?.box.width >= MIN_LABEL_WIDTH) return this.zoom;
    let zoom = context;
    for (let rows = 1; zoom && isWideIn(parent[zoom]) && rows < MAX_ROWS - MAX_CALLER_ROWS; rows++) zoom = parent[zoom];
    return zoom;
  }

  scrollTo(context) {
    const viewport = byId("viewport"), top = (this.find(context)?.level ?? 0) * ROW_HEIGHT;
    viewport.scrollTop = Math.max(Math.min(viewport.scrollTop, top), top + ROW_HEIGHT - viewport.clientHeight);
  }

  labelOf(context, room) {
    return context ? this.model.names.fit(this.model.functionOf[context], room) : "all";
  }

  sharesOf(context) {
    return this.model.sides.map(side => side.share(side.inclusive[context]));
  }

  // A box has the colour of its function's entry in the lists, so all boxes of a function that lost share are blue.
  changeOf(context) {
    return context ? changeOfOwnShare(this.model, this.model.functionOf[context]) : 0;
  }

  describe(context) {
    const status = byId("status"), room = roomIn(status);
    const counts = this.model.sides.map(side => formatCount(side.inclusive[context])).join(" → ");
    const figures = `${counts} samples (${this.sharesOf(context).map(formatShare).join(" → ")}) in `;
    const hasOwnLine = getComputedStyle(status).flexDirection === "column";
    status.replaceChildren(element("span", "", figures),
                           element("span", "", this.labelOf(context, hasOwnLine ? room : room - figures.length)));
  }

  boxAt({offsetX, offsetY}) {
    return this.rows[Math.floor(offsetY / ROW_HEIGHT)]?.find(box => offsetX >= box.x && offsetX < box.x + box.width);
  }

  // The box of a context and its row, or undefined if it is not drawn.
  find(context) {
    const level = this.rows.findIndex(row => row.some(box => box.context === context));
    return level < 0 ? undefined : {level, box: this.rows[level].find(box => box.context === context)};
  }

  // The box to which an arrow key leads from the cursor, if there is one.
  neighbour(key) {
    const {level, box} = this.find(this.cursor) ?? this.find(this.zoom), row = this.rows[level], {parent} = this.model;
    if (key === "ArrowLeft") return row[row.indexOf(box) - 1];
    if (key === "ArrowRight") return row[row.indexOf(box) + 1];
    if (key === "ArrowUp") return this.rows[level - 1]?.find(other => other.context === parent[box.context]);
    const callees = (this.rows[level + 1] ?? []).filter(other => parent[other.context] === box.context);
    return callees.sort((a, b) => b.width - a.width)[0];
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") {
      this.onChoose(this.cursor);
    } else if (event.key.startsWith("Arrow")) {
      this.cursor = this.neighbour(event.key)?.context ?? this.cursor;
      this.draw();
      this.describe(this.cursor);
      this.scrollTo(this.cursor);
    } else {
      return;
    }
    event.preventDefault();
  }

  // The zoomed box and its callers, at full width. If there are too many, the top row stands for the outer ones.
  callerRows(width) {
    const {parent, depth} = this.model, rows = [];
    for (let context = this.zoom; context >= 0 && rows.length <= MAX_CALLER_ROWS; context = parent[context])
      rows.unshift([{context, x: 0, width}]);
    const [top] = rows[0];
    if (depth[top.context] > 1) top.hiddenCallers = depth[top.context];
    return rows;
  }

  layOut(width) {
    const {end} = this.model, {inclusive} = this.side, rows = this.callerRows(width);
    const scale = width / (inclusive[this.zoom] || 1);
    while (rows.length < MAX_ROWS) {
      const row = [];
      for (let {context, x} of rows.at(-1)) {
        for (let child = context + 1; child < end[context]; child = end[child]) {
          const box = {context: child, x, width: inclusive[child] * scale};
          if (box.width >= MIN_BOX_WIDTH) row.push(box);
          x += box.width;
        }
      }
      if (!row.length) break;
      rows.push(row);
    }
    return rows;
  }

  // The colours of a difference are scaled to the largest change at or below the zoomed box.
  scaleColours() {
    const boxes = this.rows.flat().filter(box => box.context >= this.zoom);
    this.largestChange = boxes.reduce((largest, box) => Math.max(largest, Math.abs(this.changeOf(box.context))), 0);
    byId("largest-loss").textContent = formatChange(-this.largestChange);
    byId("largest-gain").textContent = formatChange(this.largestChange);
  }

  isMatch({context, hiddenCallers}) {
    return this.matches?.[this.model.functionOf[context]] && !hiddenCallers;
  }

  colourOf({context, hiddenCallers}) {
    const index = this.model.functionOf[context];
    if (this.isMatch({context, hiddenCallers})) {
      if (!this.model.isDifference) return MATCH_COLOUR;
    } else if (this.matches || context < this.zoom || !context) {
      return MUTED_COLOUR;
    }
    if (this.model.isDifference) return colourOfChange(this.changeOf(context), this.largestChange);
    return colourOfFunction(this.model.keys[index]);
  }

  drawBox(pen, box, top, letterWidth) {
    const width = box.width - Math.min(1, box.width / 4), room = Math.floor((box.width - 7) / letterWidth);
    pen.fillStyle = this.colourOf(box);
    pen.fillRect(box.x, top, width, ROW_HEIGHT - 1);
    if (this.model.isDifference && this.isMatch(box)) { // the box keeps the colour of its change
      pen.fillStyle = MATCH_BAR_COLOUR;
      pen.fillRect(box.x, top + ROW_HEIGHT - 4, width, 3);
    }
    pen.fillStyle = INK_COLOUR;
    if (box.hiddenCallers)
      pen.fillText(`▴ ${formatCount(box.hiddenCallers)} more callers`, box.x + 3, top + 13);
    else if (box.width >= MIN_LABEL_WIDTH)
      pen.fillText(this.labelOf(box.context, room), box.x + 4, top + 13);

    const isSelected = box.context && !box.hiddenCallers && this.model.functionOf[box.context] === this.selected;
    const hasCursor = box.context === this.cursor && this.canvas.matches(":focus-visible");
    if (!isSelected && !hasCursor) return;
    // In dark mode the outline is light like the boxes, so a dark line inside it keeps the two apart.
    pen.setLineDash(hasCursor ? [4, 2] : []);
    pen.strokeStyle = INK_COLOUR;
    pen.beginPath();
    pen.rect(box.x + 2, top + 2, Math.max(width - 4, 0), ROW_HEIGHT - 5);
    if (this.isDark) pen.stroke();
    pen.strokeStyle = this.isDark ? "#fff" : INK_COLOUR;
    pen.strokeRect(box.x + 1, top + 1, Math.max(width - 2, 0), ROW_HEIGHT - 3);
  }

  draw() {
    const ratio = Math.min(devicePixelRatio, 2), height = this.rows.length * ROW_HEIGHT;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = this.canvas.clientWidth * ratio;
    this.canvas.height = height * ratio;
    if (this.model.isDifference) this.scaleColours();
    const pen = this.canvas.getContext("2d"), {fontSize, fontFamily} = getComputedStyle(this.canvas);
    pen.scale(ratio, ratio);
    pen.font = `${fontSize} ${fontFamily}`;
    pen.lineWidth = 2;
    this.isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const letterWidth = characterWidth(this.canvas);
    this.rows.forEach((row, level) => row.forEach(box => this.drawBox(pen, box, level * ROW_HEIGHT, letterWidth)));
  }
}
