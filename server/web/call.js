// From the page's settings to a call in one framework's own words.
import { catalog } from "./api.js";
import { state } from "./state.js";

/** @typedef {"" | "2"} Side the suffix of one framework's settings */

/** The names that the frameworks have for each setting. */
export const NAMES = {
  kernel: ["ksize", "kernel_size", "kernel_shape", "filter"],
  stride: ["strides", "stride"],
  dilation: ["dilations", "dilation"],
  mode: ["padding", "pad_mode", "auto_pad", "pad", "pads"],
  ceil: ["ceil_mode"],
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
 * @param {Side} side
 * @param {keyof typeof NAMES} setting
 */
export function nameFor(side, setting) {
  const known = (catalog[settings(side).dialect] || {})[state.op] || [];
  return NAMES[setting].find((name) => known.includes(name));
}

export const isPool = () => state.op.includes("pool");
export const isTransposed = () => state.op.includes("transpose");

/**
 * The ways to pad that the framework has words for.
 * @param {Side} side
 */
export function modesFor(side) {
  const convolves = state.op.startsWith("conv");
  /** @type {Record<string, string[]>} */
  const more = {
    tensorflow: convolves || state.op === "max_pool2d" ? ["same", "explicit"] : ["same"],
    mindspore: convolves ? ["same", "explicit"] : ["same"],
    pytorch: state.op === "conv2d" ? ["same", "explicit"] : ["explicit"],
    onnx: ["same", "same_lower", "explicit"],
  };
  return ["valid", ...more[settings(side).dialect]];
}

/** @param {Side} side */
export function modeOf(side) {
  const modes = modesFor(side);
  return modes.includes(settings(side).mode) ? settings(side).mode : modes[1];
}

/** @param {Side} side */
function paddingArguments(side) {
  const { dialect, pads } = settings(side);
  const [top, left, bottom, right] = pads;
  const mode = modeOf(side);
  if (mode === "explicit") {
    if (dialect === "tensorflow")
      return {
        padding: [
          [top, bottom],
          [left, right],
        ],
      };
    if (dialect === "mindspore") return { pad_mode: "pad", pad: [top, bottom, left, right] };
    return dialect === "onnx" ? { pads } : { padding: [top, left] };
  }
  if (dialect === "tensorflow") return { padding: mode.toUpperCase() };
  if (dialect === "mindspore") return { pad_mode: mode };
  if (dialect === "onnx") return { auto_pad: mode === "same" ? "SAME_UPPER" : mode.toUpperCase() };
  return mode === "same" ? { padding: mode } : {};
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
  return cells(state.filter, state.kernel, () => Number(state.op.startsWith("conv")));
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
   * @param {keyof typeof NAMES} setting
   * @param {unknown} value
   */
  const add = (setting, value) => {
    const name = nameFor(side, setting);
    if (name) args[name] = value;
  };
  if (isPool()) add("kernel", state.kernel);
  else args.filter = toRows(filterCells(), state.kernel[1]);
  add("stride", state.stride);
  if (state.dilation.some((n) => n > 1)) add("dilation", state.dilation);
  Object.assign(args, paddingArguments(side));
  if (settings(side).ceil) add("ceil", true);
  if (state.view === "grid" && state.fill !== "usual" && !isTransposed())
    args.pad_fill = state.fill === "0" ? 0 : state.fill;
  return { route: state.op, args };
}
