// From the page's settings to a call in one framework's own words.
import { argumentFor, catalog, modeArguments } from "./catalog.js";
import { readNumber, range } from "./numbers.js";
import { WORDS } from "./settings.js";
import { editsOf, state } from "./state.js";
import { layoutsOf, nest } from "./tensors.js";

/** @typedef {"" | "2"} Side the suffix of one framework's settings */
/** @typedef {import("./settings.js").State} State */
/** @typedef {import("./tensors.js").Place} Place */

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

/** @type {Record<string, string>} What a quantized call has until other numbers are typed. */
export const SCALES = {
  input_scale: "0.5",
  input_zero_point: "3",
  filter_scale: "0.25",
  output_scale: "0.7",
  output_zero_point: "-5",
};

/** One framework's side of the settings, at one moment, and the call that it makes. */
export class Layer {
  /**
   * @param {Side} side
   * @param {State} settings
   */
  constructor(side = "", settings = state) {
    this.settings = { ...settings };
    this.op = settings.op;
    this.dialect = settings[`dialect${side}`];
    this.wantedMode = settings[`mode${side}`];
    this.pads = settings[`pads${side}`];
    this.ceil = settings[`ceil${side}`];
    const { family = "" } = catalog.ops[this.op] || {};
    this.isTransposed = family === "conv_transpose";
    this.isConv = family === "conv" || this.isTransposed;
    this.hasFilter = Boolean(this.argument("filter"));
    // The compare view keeps to one channel of floats, which every framework lays out alike.
    this.isFull = settings.view !== "compare";
    this.isQuantized = this.isFull && settings.numbers === "int8" && this.canQuantize();
    this.hasBias = this.isFull && this.isConv && settings.biased;
    this.inputs = this.isFull ? settings.channels[0] : 1;
    this.outputs = this.isFull && this.isConv ? settings.channels[1] : this.inputs;
    this.groups = this.groupChoices().includes(settings.groups[0]) ? settings.groups[0] : 1;
    this.edits = { input: editsOf("input"), filter: editsOf("filter"), bias: editsOf("bias") };
    const layouts = layoutsOf(this.dialect);
    const isPlain = this.inputs === 1 && this.outputs === 1 && this.dialect !== "tflite";
    this.inputLayout = isPlain ? "HW" : layouts.input;
    this.filterLayout = this.isTransposed ? layouts.transposed : layouts.filter;
    if (isPlain || !this.isConv) this.filterLayout = "HW";
  }

  /** @param {string} role */
  argument(role) {
    return argumentFor(this.dialect, this.op, role);
  }

  canQuantize() {
    return Boolean(this.argument("input_scale"));
  }

  /** @param {string} rule for rounding */
  takesRule(rule) {
    return Boolean(this.argument("rounding")?.words.some(({ word }) => word === rule));
  }

  groupChoices() {
    if (!this.isConv || (this.isTransposed && !this.argument("groups"))) return [1];
    const all = range(this.inputs).map((i) => i + 1);
    return all.filter((n) => this.inputs % n === 0 && this.outputs % n === 0);
  }

  /** The kind of value in which the framework takes amounts of padding for this op. */
  paddingKind() {
    return this.argument("padding")?.kind || "";
  }

  /** The ways to pad that the framework has arguments for. Every op can go without padding. */
  modes() {
    return Object.keys(WORDS.mode).filter((mode) => {
      if (mode === "explicit") return this.paddingKind() in AMOUNTS;
      return mode === "valid" || modeArguments(this.dialect, this.op, mode);
    });
  }

  /** The chosen way to pad if the framework has it, and otherwise its first that adds cells. */
  mode() {
    const modes = this.modes();
    return modes.includes(this.wantedMode) ? this.wantedMode : modes[1] || modes[0];
  }

  /**
   * The input channels that an output channel reads.
   * @param {number} output
   */
  channelsOf(output) {
    if (!this.isConv) return [output];
    const count = this.inputs / this.groups;
    const first = Math.floor(output / (this.outputs / this.groups)) * count;
    return range(count).map((i) => first + i);
  }

  /** @param {Place} place */
  inputText({ C, H, W }) {
    const { size, pattern } = this.settings;
    const index = (C * size[0] + H) * size[1] + W;
    const count = (this.isQuantized ? index % 127 : index) + 1;
    const usual = pattern === "ones" ? 1 : pattern === "negative" ? -count : count;
    return this.edits.input[`${C}.${H}.${W}`] || String(usual);
  }

  /** @param {Place} place whose I counts within the group */
  weightText({ O, I, H, W }) {
    return this.edits.filter[`${O}.${I}.${H}.${W}`] || String(this.isConv ? O + 1 : 0);
  }

  /** @param {number} output */
  biasText(output) {
    return this.edits.bias[output] || String(10 * (output + 1));
  }

  /**
   * Turns a place in the filter as it is sent into one as it is drawn. A transposed convolution's
   * has every input channel, and the output channels of one group.
   * @param {Place} place
   */
  drawnPlace({ O = 0, I = 0, H, W }) {
    if (!this.isTransposed) return { O, I, H, W };
    const count = this.inputs / this.groups;
    return { O: Math.floor(I / count) * (this.outputs / this.groups) + O, I: I % count, H, W };
  }

  inputTensor() {
    const [H, W] = this.settings.size;
    const sizes = { N: 1, C: this.inputs, H, W };
    const data = nest(this.inputLayout, sizes, (place) => readNumber(this.inputText(place)));
    return this.isQuantized ? { dtype: "int8", data } : data;
  }

  filterTensor() {
    const [H, W] = this.settings.kernel;
    const sizes = { O: this.outputs, I: this.inputs, H, W };
    sizes[this.isTransposed ? "O" : "I"] /= this.groups;
    const weight = (/** @type {Place} */ place) => this.weightText(this.drawnPlace(place));
    return nest(this.filterLayout, sizes, (place) => readNumber(weight(place)));
  }

  paddingArguments() {
    const word = modeArguments(this.dialect, this.op, this.mode());
    const amounts = this.argument("padding");
    if (this.mode() !== "explicit" || !amounts) return word;
    return { ...word, [amounts.name]: AMOUNTS[amounts.kind](this.pads) };
  }

  /** The numbers of SCALES that the op takes. A pool's output is quantized as its input is. */
  scaleRoles() {
    return Object.keys(SCALES).filter((role) => this.isConv || role.startsWith("input"));
  }

  /** Every argument but the tensors and the padding, by its role. */
  options() {
    const { kernel, stride, dilation, extra, fill, activation, rounding } = this.settings;
    /** @type {Record<string, unknown>} */
    const options = this.hasFilter ? { stride } : { kernel, stride };
    if (dilation.some((n) => n > 1)) options.dilation = dilation;
    if (extra.some((n) => n > 0)) options.output_padding = extra;
    if (this.groups > 1) options.groups = this.groups;
    if (this.ceil) options.ceil_mode = true;
    if (!this.isFull) return options;
    if (fill !== "usual") options.pad_fill = fill === "0" ? 0 : fill;
    if (activation !== "linear" && this.isConv) options.activation = activation;
    if (!this.isQuantized) return options;
    const scales = { ...SCALES, ...editsOf("scales") };
    for (const role of this.scaleRoles()) options[role] = readNumber(scales[role]);
    return this.takesRule(rounding) ? { ...options, rounding } : options;
  }

  /** @returns {import("./api.js").Call} */
  call() {
    /** @type {Record<string, unknown>} */
    const args = { dialect: this.dialect, input: this.inputTensor() };
    if (this.hasFilter) args.filter = this.filterTensor();
    if (this.hasBias) args.bias = range(this.outputs).map((o) => readNumber(this.biasText(o)));
    for (const [role, value] of Object.entries(this.options())) {
      const whole = this.argument(role);
      const byAxis = [this.argument(`${role}_height`), this.argument(`${role}_width`)];
      if (whole) args[whole.name] = value;
      byAxis.forEach((part, i) => part && (args[part.name] = /** @type {number[]} */ (value)[i]));
    }
    return { route: this.op, args: { ...args, ...this.paddingArguments() } };
  }
}
