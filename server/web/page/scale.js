// From numbers to pixels, with round numbers for ticks.

/**
 * The least and the greatest of those that are finite, or nothing.
 * @param {number[]} numbers
 * @returns {[number, number] | undefined}
 */
export function extent(numbers) {
  let [low, high] = [Infinity, -Infinity];
  for (const number of numbers.filter(Number.isFinite)) {
    low = Math.min(low, number);
    high = Math.max(high, number);
  }
  return low <= high ? [low, high] : undefined;
}

export class Scale {
  /**
   * @param {[number, number]} domain Above 0, if it is logarithmic.
   * @param {[number, number]} range
   */
  constructor([first, last], range, logarithmic = false) {
    const flat = Math.abs(last - first) <= 1e-9 * Math.abs(first);
    const room = flat ? Math.abs(first) / 10 || 1 : 0;
    this.first = first - room;
    this.last = last + room;
    this.range = range;
    this.logarithmic = logarithmic;
  }

  /** @param {number} value */
  place(value) {
    const warp = this.logarithmic ? Math.log : Number;
    const share = (warp(value) - warp(this.first)) / (warp(this.last) - warp(this.first));
    return Math.round(10 * (this.range[0] + share * (this.range[1] - this.range[0]))) / 10;
  }

  /**
   * @param {number} gap The fewest pixels between two.
   * @param {number} least The smallest step.
   */
  ticks(gap, least = 0) {
    const most = Math.max(2, Math.abs(this.range[1] - this.range[0]) / gap);
    const [low, high] = [Math.min(this.first, this.last), Math.max(this.first, this.last)];
    if (!this.logarithmic || high < 20 * low) return multiples(low, high, most, least);
    return multiples(Math.log10(low), Math.log10(high), most, 1).map((power) => 10 ** power);
  }
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} most Intervals.
 * @param {number} least The smallest step.
 */
function multiples(low, high, most, least) {
  const rough = Math.max((high - low) / most, least);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}
