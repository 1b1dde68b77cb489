// The flame graph, with callers above callees. Only boxes wide enough to see are visited, which keeps it quick.

const ROW_HEIGHT = 19, MIN_BOX_WIDTH = 0.5, MIN_LABEL_WIDTH = 24;
const MAX_ROWS = 400, MAX_ANCESTORS = 8; // browsers limit the height of a canvas

class Flame {
  constructor(model, onSelect) {
    this.model = model;
    this.side = model.sides.at(-1);
    this.zoomed = 0;
    this.matches = null;
    this.canvas = byId("flame");
    this.canvas.onmousemove = event => this.describe(this.contextAt(event) ?? this.zoomed);
    this.canvas.onmouseleave = () => this.describe(this.zoomed);
    this.canvas.onclick = event => {
      const context = this.contextAt(event);
      if (context !== undefined) this.zoom(context);
      if (context) onSelect(model.functionOf[context]);
    };
  }

  nameOf(context) {
    return context ? this.model.names[this.model.functionOf[context]] : "all";
  }

  sharesOf(context) {
    return this.model.sides.map(side => side.share(side.inclusive[context]));
  }

  describe(context) {
    const shares = this.sharesOf(context);
    const counts = this.model.sides.map(side => formatCount(side.inclusive[context]));
    byId("status").textContent =
      `${counts.join(" → ")} samples (${shares.map(formatShare).join(" → ")}) in ${this.nameOf(context)}`;
  }

  zoom(context) {
    this.zoomed = context;
    byId("reset").disabled = !context;
    byId("viewport").scrollTop = 0;
    this.describe(context);
    this.draw();
  }

  contextAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor(offsetY / ROW_HEIGHT)];
    return row?.find(box => offsetX >= box.x && offsetX < box.x + box.width)?.context;
  }

  layOut(width) {
    const {end, parent} = this.model, inclusive = this.side.inclusive;
    const rows = [];
    for (let context = this.zoomed; context >= 0 && rows.length <= MAX_ANCESTORS; context = parent[context])
      rows.unshift([{context, x: 0, width}]);
    const scale = width / (inclusive[this.zoomed] || 1);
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

  colourOf(context) {
    const index = this.model.functionOf[context];
    if (this.matches?.[index]) return "#d58bf2";
    if (this.matches || context < this.zoomed || !context) return "#d9dde3";
    if (this.model.isDifference) {
      const [before, after] = this.sharesOf(context);
      const change = (after - before) / Math.max(before, after);
      return `hsl(${change > 0 ? 5 : 215} ${85 * Math.sqrt(Math.abs(change))}% ${88 - 23 * Math.abs(change)}%)`;
    }
    const hash = Math.imul(index + 1, 0x9e3779b1) >>> 0;
    return `hsl(${12 + (hash >>> 16) % 36} 90% ${66 + hash % 11}%)`;
  }

  draw() {
    const width = this.canvas.clientWidth, ratio = Math.min(devicePixelRatio, 2);
    this.rows = this.layOut(width);
    const height = this.rows.length * ROW_HEIGHT;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = width * ratio;
    this.canvas.height = height * ratio;
    const pen = this.canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.font = "11px ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace";
    const letter = pen.measureText("m").width;
    this.rows.forEach((row, level) => {
      for (const box of row) {
        pen.fillStyle = this.colourOf(box.context);
        pen.fillRect(box.x, level * ROW_HEIGHT, box.width - Math.min(1, box.width / 4), ROW_HEIGHT - 1);
        if (box.width < MIN_LABEL_WIDTH) continue;
        const name = this.nameOf(box.context), room = Math.floor((box.width - 7) / letter);
        pen.fillStyle = "#1d2330";
        pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, box.x + 3, level * ROW_HEIGHT + 13);
      }
    });
  }
}
