// Finds cells in tensors by the letters of their axes, whatever the order of those.
import { range } from "./numbers.js";

/** @typedef {Record<string, number>} Place an index or a size for each letter; 0 if left out */

/**
 * @param {string} layout
 * @param {Place} place
 */
export function indexIn(layout, place) {
  return Array.from(layout, (letter) => place[letter] || 0);
}

/**
 * @param {string} layout
 * @param {number[]} index
 * @returns {Place}
 */
export function placeIn(layout, index) {
  const entries = Array.from(layout, (letter, i) => [letter, index[i]]);
  return { C: 0, H: 0, ...Object.fromEntries(entries) };
}

/**
 * An axis that the tensor lacks has the size 1.
 * @param {{shape: number[], layout: string}} tensor
 * @param {string} letter
 */
export function sizeOf({ shape, layout }, letter) {
  return layout.includes(letter) ? shape[layout.indexOf(letter)] : 1;
}

/**
 * @param {import("./api.js").Tensor} tensor
 * @param {Place} place
 */
export function valueAt({ shape, layout, data }, place) {
  return data[indexIn(layout, place).reduce((flat, at, i) => flat * shape[i] + at, 0)];
}

/**
 * Nested lists, with an axis for each letter.
 * @param {string} layout
 * @param {Place} sizes
 * @param {(place: Place) => number} value
 * @param {Place} place on the axes that are outside these
 * @returns {unknown}
 */
export function nest(layout, sizes, value, place = { C: 0, I: 0, O: 0 }) {
  if (!layout) return value(place);
  const [letter, rest] = [layout[0], layout.slice(1)];
  return range(sizes[letter]).map((i) => nest(rest, sizes, value, { ...place, [letter]: i }));
}

/** Filters have O for output channels and I for input channels. */
const LAYOUTS = {
  tensorflow: { input: "NHWC", filter: "HWIO", transposed: "HWOI" },
  tflite: { input: "NHWC", filter: "OHWI", transposed: "OHWI" },
  others: { input: "NCHW", filter: "OIHW", transposed: "IOHW" },
};

/** @param {string} dialect */
export function layoutsOf(dialect) {
  return dialect === "tensorflow" || dialect === "tflite" ? LAYOUTS[dialect] : LAYOUTS.others;
}
