// Makes the grid a layer that comes from a line of code or from a model.
import { Refusal, asRefusal, post } from "./api.js";
import { Layer } from "./call.js";
import { byRole, catalog } from "./catalog.js";
import { DEFAULTS, RANGES, WORDS, fitsRange } from "./settings.js";
import { layoutsOf, sizeOf } from "./tensors.js";

/** @typedef {import("./settings.js").State} State */
/** @typedef {import("./api.js").Result} Result */

/**
 * A layer without its values.
 * @typedef {object} Reading
 * @property {string} op
 * @property {string} dialect
 * @property {Record<string, unknown>} arguments
 * @property {{shape: number[]}} [input]
 * @property {{shape: number[]}} [filter]
 * @property {boolean} [has_bias]
 * @property {string} [note]
 */

/** @type {Record<string, string>} The op that draws each family. */
const DRAWN_AS = {
  conv: "conv2d",
  depthwise_conv: "conv2d",
  conv_transpose: "conv_transpose2d",
  max_pool: "max_pool2d",
  avg_pool: "avg_pool2d",
  dilation: "dilation2d",
  erosion: "erosion2d",
};

/**
 * An input for a line of code, which gives no sizes but that of its channels.
 * @param {Reading} reading
 * @param {number[]} size
 */
export function inputFor({ op, dialect, arguments: args }, size) {
  const { in_channels: channels, groups, data_format: format } = byRole(dialect, op, args);
  const rank = catalog.ops[op]?.rank || 2;
  const spatial = [size[0], ...size].slice(-rank);
  const isLast = /last|C$/.test(format || layoutsOf(dialect).input);
  const count = channels || groups || 1;
  return { shape: isLast ? [1, ...spatial, count] : [1, count, ...spatial] };
}

/**
 * A small input that is padded as the real one is: the two differ by whole strides.
 * @param {import("./api.js").Axis} axis
 * @param {boolean} isTransposed
 */
function smallSize({ input, stride, effective_kernel: span }, isTransposed) {
  if (isTransposed) return Math.min(input, 4);
  const least = Math.max(span + stride - 1, 6);
  return input <= least ? input : least + ((input - least) % stride);
}

/**
 * Few enough channels to draw, in the same kind of groups.
 * @param {number} inputs
 * @param {number} outputs
 * @param {number} groups
 */
function smallChannels(inputs, outputs, groups) {
  if (groups === 1) return { channels: [Math.min(inputs, 3), Math.min(outputs, 2)], groups: [1] };
  return { channels: [inputs, outputs].map((n) => (n > groups ? 4 : 2)), groups: [2] };
}

/**
 * @param {Reading} reading
 * @param {Result} real
 */
function channelsOf({ op, dialect, arguments: args, input, filter }, { output }) {
  const given = byRole(dialect, op, args);
  const inputs = sizeOf({ shape: input?.shape || [], layout: output.layout }, "C");
  const outputs = sizeOf(output, "C");
  const { family } = catalog.ops[op];
  if (!family.includes("conv")) return { inputs, outputs, groups: inputs > 1 ? inputs : 1 };
  if (family === "depthwise_conv") return { inputs, outputs, groups: inputs };
  const layout = layoutsOf(dialect).filter;
  const hasGroups = family === "conv" && filter?.shape.length === layout.length;
  const implied = hasGroups ? inputs / sizeOf({ shape: filter.shape, layout }, "I") : 1;
  return { inputs, outputs, groups: given.groups || implied };
}

/**
 * @param {Reading} reading
 * @param {import("./api.js").Padding} padding
 * @returns {Partial<State>}
 */
function windowOf({ op, dialect, arguments: args, has_bias: hasBias }, { mode, axes }) {
  const given = byRole(dialect, op, args);
  const drawnAs = DRAWN_AS[catalog.ops[op].family];
  const row = {
    input: 1,
    kernel: 1,
    stride: 1,
    dilation: 1,
    effective_kernel: 1,
    before: 0,
    after: 0,
  };
  const both = axes.length === 1 ? [{ ...axes[0], ...row }, axes[0]] : axes;
  const extras = [given.output_padding || 0].flat();
  const extra = axes.length === 1 ? [0, extras[0]] : [extras[0], extras[extras.length - 1]];
  const activation = String(given.activation || given.fused_activation).toLowerCase();
  return {
    op: drawnAs,
    dialect,
    mode: mode in WORDS.mode ? mode : "explicit",
    pads: [...both.map((a) => a.before), ...both.map((a, i) => a.after + extra[i])].map((n) =>
      Math.max(n, 0),
    ),
    ceil: Boolean(given.ceil_mode),
    size: both.map((axis) => smallSize(axis, drawnAs === "conv_transpose2d")),
    kernel: both.map((axis) => axis.kernel),
    stride: both.map((axis) => axis.stride),
    dilation: both.map((axis) => axis.dilation),
    extra,
    biased: Boolean(hasBias),
    activation: activation in WORDS.activation ? activation : "linear",
  };
}

/**
 * Returns the settings with the real layer's fill, if they then pad as it does.
 * @param {Partial<State>} settings
 * @param {import("./api.js").Padding} real
 */
async function confirmed(settings, real) {
  const layer = new Layer("", { ...DEFAULTS, ...settings });
  /** @type {Result | Refusal} */
  const reply = await post(layer.call(), "/padding").catch(asRefusal);
  if (reply instanceof Refusal) return undefined;
  const drawn = reply.padding.axes.slice(-real.axes.length);
  if (real.axes.some((a, i) => a.before !== drawn[i].before || a.after !== drawn[i].after))
    return undefined;
  if (real.fill === reply.padding.fill) return settings;
  return String(real.fill) in WORDS.fill ? { ...settings, fill: String(real.fill) } : undefined;
}

/**
 * The grid's settings for a layer, and a note on how the two differ. There are no settings if the
 * grid cannot draw it.
 * @param {Reading} reading with its input
 * @param {Result} real the layer's own shapes and padding
 * @returns {Promise<{settings?: Partial<State>, note: string}>}
 */
export async function settingsFor(reading, real) {
  const { op, dialect } = reading;
  if (!DRAWN_AS[catalog.ops[op]?.family] || real.padding.axes.length > 2)
    return { note: `The grid draws plain windows in one or two dimensions, and so not ${op}.` };
  const { inputs, outputs, groups } = channelsOf(reading, real);
  const wanted = { ...windowOf(reading, real.padding), ...smallChannels(inputs, outputs, groups) };
  const names = /** @type {import("./settings.js").RangeKey[]} */ (Object.keys(RANGES));
  if (!names.every((name) => fitsRange(name, wanted[name] || DEFAULTS[name])))
    return { note: "This layer's window is too large for the grid." };
  const hasDivisor = byRole(dialect, op, reading.arguments).divisor;
  const settings = hasDivisor ? undefined : await confirmed(wanted, real.padding);
  if (!settings) return { note: "This layer has an argument that the grid has no control for." };
  const parts = [inputs, outputs].flatMap((count, i) =>
    count > wanted.channels[i]
      ? `${wanted.channels[i]} of its ${count} ${i ? "output" : "input"} channels`
      : [],
  );
  return { settings, note: parts.length ? `The grid shows ${parts.join(" and ")}.` : "" };
}
