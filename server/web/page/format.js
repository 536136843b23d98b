// Numbers and words for people to read.

/**
 * Rounded, as in 0.0123, 4.56, 789 or 1.23M.
 * @param {number} value
 * @param {number} digits
 * @param {number} large From here on, it is written in thousands or more.
 */
export function short(value, digits = 3, large = 1e4) {
  if (Number.isNaN(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  let text;
  if (size === Infinity) {
    text = "∞";
  } else if (size >= 1e15 || (size > 0 && size < 1e-3)) {
    text = size.toExponential().replace("+", "");
  } else if (size >= large) {
    const power = Math.floor(Math.log10(size) / 3);
    text = `${Number((size / 1000 ** power).toPrecision(digits))}${" kMBT"[power]}`;
  } else {
    text = size >= 10 ** digits ? grouped(Math.abs(value)) : String(size);
  }
  return rounded < 0 ? `−${text}` : text;
}

/**
 * Whole, as in 1,234,567.
 * @param {number} value
 */
export function grouped(value) {
  return (Math.round(value) || 0).toLocaleString("en-US").replace("-", "−");
}

/** @param {number} seconds */
export function elapsed(seconds) {
  if (seconds < 10) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
