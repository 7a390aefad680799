// From the page's settings to a call in one framework's own words.
import { argumentFor, catalog, modeArguments } from "./catalog.js";
import { MODES, state } from "./state.js";

/** @typedef {"" | "2"} Side the suffix of one framework's settings */

/**
 * How each kind of argument lays out the amounts of padding.
 * @type {Record<string, (pads: number[]) => unknown>}
 */
const AMOUNTS = {
  sizes: ([top, left]) => [top, left],
  pairs: ([top, left, bottom, right]) => [
    [top, bottom],
    [left, right],
  ],
  sides: ([top, left, bottom, right]) => [top, bottom, left, right],
  begins_ends: (pads) => pads,
};

/** @param {Side} side */
export function settings(side) {
  return {
    dialect: state[`dialect${side}`],
    mode: state[`mode${side}`],
    pads: state[`pads${side}`],
    ceil: state[`ceil${side}`],
  };
}

/**
 * The argument that has this role for the chosen op and framework, if there is one.
 * @param {Side} side
 * @param {string} role
 */
export function argumentOf(side, role) {
  return argumentFor(settings(side).dialect, state.op, role);
}

const family = () => (state.op in catalog.ops ? catalog.ops[state.op].family : "");
export const isPool = () => !argumentOf("", "filter");
export const isTransposed = () => family() === "conv_transpose";

/**
 * The kind of value in which the framework takes amounts of padding for this op.
 * @param {Side} side
 */
export function paddingKind(side) {
  const argument = argumentOf(side, "padding");
  return argument ? argument.kind : "";
}

/**
 * The ways to pad that the framework has arguments for. Every op can go without padding.
 * @param {Side} side
 */
export function modesFor(side) {
  return Object.keys(MODES).filter((mode) => {
    if (mode === "explicit") return paddingKind(side) in AMOUNTS;
    return mode === "valid" || modeArguments(settings(side).dialect, state.op, mode);
  });
}

/**
 * The chosen way to pad if the framework has it, and otherwise its first that adds cells.
 * @param {Side} side
 */
export function modeOf(side) {
  const modes = modesFor(side);
  return modes.includes(settings(side).mode) ? settings(side).mode : modes[1] || modes[0];
}

/** @param {Side} side */
function paddingArguments(side) {
  const { dialect, pads } = settings(side);
  const word = modeArguments(dialect, state.op, modeOf(side));
  const amounts = argumentOf(side, "padding");
  if (modeOf(side) !== "explicit" || !amounts) return word;
  return { ...word, [amounts.name]: AMOUNTS[amounts.kind](pads) };
}

/**
 * @param {number[]} edited
 * @param {number[]} shape
 * @param {(index: number) => number} usual
 */
function cells(edited, [rows, columns], usual) {
  const count = rows * columns;
  return edited.length === count ? edited : Array.from({ length: count }, (_, i) => usual(i));
}

export function inputCells() {
  const sign = state.pattern === "negative" ? -1 : 1;
  return cells(state.input, state.size, (i) => (state.pattern === "ones" ? 1 : sign * (i + 1)));
}

export function filterCells() {
  return cells(state.filter, state.kernel, () => Number(family() === "conv" || isTransposed()));
}

/**
 * @param {number[]} flat
 * @param {number} columns
 */
export function toRows(flat, columns) {
  const length = flat.length / columns;
  return Array.from({ length }, (_, y) => flat.slice(y * columns, (y + 1) * columns));
}

/**
 * @param {Side} side
 * @returns {import("./api.js").Call}
 */
export function buildCall(side) {
  /** @type {Record<string, unknown>} */
  const args = { dialect: settings(side).dialect, input: toRows(inputCells(), state.size[1]) };
  /**
   * @param {string} role
   * @param {unknown} value
   */
  const add = (role, value) => {
    const argument = argumentOf(side, role);
    if (argument) args[argument.name] = value;
  };
  if (isPool()) add("kernel", state.kernel);
  else add("filter", toRows(filterCells(), state.kernel[1]));
  add("stride", state.stride);
  if (state.dilation.some((n) => n > 1)) add("dilation", state.dilation);
  Object.assign(args, paddingArguments(side));
  if (settings(side).ceil) add("ceil_mode", true);
  if (state.view === "grid" && state.fill !== "usual")
    add("pad_fill", state.fill === "0" ? 0 : state.fill);
  return { route: state.op, args };
}
