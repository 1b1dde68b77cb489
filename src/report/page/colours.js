// The colours of the flame graph's boxes and of the source lines.

const MATCH_COLOUR = "#d58bf2", MATCH_BAR_COLOUR = "#a21fd6", MUTED_COLOUR = "#d9dde3", INK_COLOUR = "#1d2330";
const GAIN_HUE = 5, LOSS_HUE = 215, HEAT_HUE = 24;

// A warm colour that only serves to tell neighbours apart.
function colourOfFunction(key) {
  return `hsl(${12 + (key >>> 16) % 36} 90% ${66 + key % 11}%)`;
}

// The largest change gets the full colour. The square root keeps the smaller ones visible beside it.
function colourOfChange(change, largest) {
  const strength = largest ? Math.sqrt(Math.min(Math.abs(change) / largest, 1)) : 0;
  return `hsl(${change > 0 ? GAIN_HUE : LOSS_HUE} ${85 * Math.sqrt(strength)}% ${92 - 27 * strength}%)`;
}

// `heat` is a line's count or, in a difference, the change of its share.
function colourOfLine(model, heat, hottest) {
  const hue = !model.isDifference ? HEAT_HUE : heat > 0 ? GAIN_HUE : LOSS_HUE;
  return `hsl(${hue} 95% 55% / ${0.06 + 0.5 * Math.abs(heat) / hottest})`;
}
