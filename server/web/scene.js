// One call drawn: its padded input, filters and outputs, and what the chosen output cell read.
import { post } from "./api.js";
import { Board, figures } from "./board.js";
import { editableCell, onPointing, outputCell, plainCell, shading } from "./cells.js";
import { el, turns } from "./dom.js";
import { range, readNumber, times, typeset } from "./numbers.js";
import { RANGES } from "./settings.js";
import { edit, state } from "./state.js";
import { indexIn, placeIn, valueAt } from "./tensors.js";

/** @typedef {import("./call.js").Layer} Layer */
/** @typedef {import("./api.js").Tensor} Tensor */
/** @typedef {import("./tensors.js").Place} Place */
/** @typedef {import("./api.js").Call} Call */
/**
 * `padded` is the input with its padding, if padded cells copy real ones.
 * @typedef {import("./api.js").Result & {layer: Layer, call: Call, padded?: Tensor}} Outcome
 */

/**
 * @param {Layer} layer
 * @returns {Promise<Outcome>}
 */
export async function compute(layer) {
  const call = layer.call();
  /** @type {Outcome} */
  const outcome = { ...(await post(call)), layer, call };
  const { fill, axes } = outcome.padding;
  if (typeof fill !== "string" || fill === "ignored") return outcome;
  const steps = [{ op: "pad", padding: axes.map((a) => [a.before, a.after]), pad_fill: fill }];
  const args = { input: call.args.input, data_format: layer.inputLayout, steps };
  return { ...outcome, padded: (await post({ route: "pipeline", args })).output };
}

/**
 * Stores typed or pasted cells. A matrix that is pasted into the first cell sets the size, and one
 * that reaches past the edge extends it.
 * @param {"input" | "filter"} key
 * @param {string} plane the start of each place
 * @param {number[]} first
 * @param {string[][]} rows
 */
function takeCells(key, plane, first, rows) {
  const sizeKey = key === "input" ? "size" : "kernel";
  const most = RANGES[sizeKey][2];
  const pasted = [rows.length, Math.max(...rows.map((row) => row.length))];
  const setsSize = rows.length > 1 && first.every((n) => n === 0);
  const size = pasted.map((n, i) =>
    Math.min(most, setsSize ? n : Math.max(first[i] + n, state[sizeKey][i])),
  );
  const texts = rows
    .slice(0, most)
    .flatMap((row, y) =>
      row.slice(0, most).map((text, x) => [`${plane}.${first[0] + y}.${first[1] + x}`, text]),
    );
  const resized = String(size) === String(state[sizeKey]) ? {} : { [sizeKey]: size };
  edit(key, Object.fromEntries(texts), resized);
}

/**
 * @param {string} name
 * @param {Outcome} outcome
 * @param {number} C
 * @param {(place: Place) => void} point
 */
function inputBoard(name, { layer, padding, padded }, C, point) {
  const { fill = "ignored", axes } = padding;
  const [down, across] = axes;
  const valueOf = (/** @type {Place} */ place) => readNumber(layer.inputText(place));
  const shade = shading(
    range(down.input).flatMap((H) => range(across.input).map((W) => valueOf({ C, H, W }))),
  );
  const first = axes.map((a) => (layer.isTransposed ? 0 : -a.before));
  const size = axes.map((a) => (layer.isTransposed ? a.input : a.padded + (a.overhang || 0)));
  return new Board(name, first, size, (H, W) => {
    if (H >= 0 && H < down.input && W >= 0 && W < across.input) {
      const cell = editableCell(`${name} ${H}, ${W}`, layer.inputText({ C, H, W }), (rows) =>
        takeCells("input", String(C), [H, W], rows),
      );
      const isDropped = H >= down.input - down.dropped || W >= across.input - across.dropped;
      cell.classList.toggle("dropped", isDropped);
      return shade(
        onPointing(cell, () => point({ C, H, W })),
        valueOf({ C, H, W }),
      );
    }
    if (H >= down.input + down.after || W >= across.input + across.after)
      return plainCell("overhang", "");
    if (!padded) return plainCell("padding", fill === "ignored" ? "·" : fill);
    return plainCell("padding", valueAt(padded, { C, H: H + down.before, W: W + across.before }));
  });
}

/**
 * @param {string} name
 * @param {Layer} layer
 * @param {number} O
 * @param {number} I
 */
function filterBoard(name, layer, O, I) {
  return new Board(name, [0, 0], layer.settings.kernel, (H, W) =>
    editableCell(`${name} ${H}, ${W}`, layer.weightText({ O, I, H, W }), (rows) =>
      takeCells("filter", `${O}.${I}`, [H, W], rows),
    ),
  );
}

/**
 * A transposed convolution's output lies within its full result, whose other cells are cropped.
 * @param {string} name
 * @param {import("./api.js").Padding} padding
 * @param {boolean} isTransposed
 * @param {(H: number, W: number) => HTMLElement} make
 */
export function outputBoard(name, { axes }, isTransposed, make) {
  const first = axes.map((a) => (isTransposed ? -Math.max(a.before, 0) : 0));
  const size = axes.map((a, i) => a.output - first[i] + (isTransposed ? Math.max(a.after, 0) : 0));
  return new Board(name, first, size, (H, W) => {
    const isInside = [H, W].every((n, i) => n >= 0 && n < axes[i].output);
    return isInside ? make(H, W) : plainCell("cropped", "");
  });
}

/** @param {import("./api.js").Padding} padding */
export function sidesOf({ axes }) {
  if (axes.every((a) => a.before === 0 && a.after === 0)) return "nothing";
  if (axes.length !== 2)
    return axes.map((a) => `${a.before} before and ${a.after} after on ${a.name}`).join(", ");
  const [down, across] = axes;
  return `top ${down.before}, bottom ${down.after}, left ${across.before}, right ${across.after}`;
}

export class Scene {
  /**
   * @param {string} prefix of its grids' names
   * @param {Outcome} outcome
   * @param {(place: Place) => void} choose is told of an output cell
   * @param {(place: Place) => void} point is told of an input cell
   */
  constructor(prefix, outcome, choose, point = () => {}) {
    const { layer, output, padding } = outcome;
    const shade = shading(output.data);
    this.outcome = outcome;
    this.inputs = range(layer.inputs).map((C) =>
      inputBoard(`${prefix}input${layer.inputs > 1 ? ` channel ${C}` : ""}`, outcome, C, point),
    );
    this.outputs = range(layer.outputs).map((C) => {
      const name = `${prefix}output${layer.outputs > 1 ? ` channel ${C}` : ""}`;
      return outputBoard(name, padding, layer.isTransposed, (H, W) => {
        const value = valueAt(output, { C, H, W });
        return shade(
          outputCell(`${name} ${H}, ${W}`, value, () => choose({ C, H, W })),
          value,
        );
      });
    });
    // A dilation or an erosion has one filter for all its channels.
    const isPlain = layer.inputs * layer.outputs === 1 || !layer.isConv;
    this.filters = range(layer.isConv ? layer.outputs : Number(layer.hasFilter)).map((O) =>
      layer
        .channelsOf(O)
        .map((C, I) =>
          filterBoard(isPlain ? "filter" : `filter ${O} for channel ${C}`, layer, O, I),
        ),
    );
    this.biases = range(layer.hasBias ? layer.outputs : 0).map(
      (O) =>
        new Board(`bias ${O}`, [0, 0], [1, 1], () =>
          editableCell(`bias of channel ${O}`, layer.biasText(O), ([[text]]) =>
            edit("bias", { [O]: text }),
          ),
        ),
    );
    this.arithmetic = el("div", { class: "arithmetic", "aria-live": "polite" });
    this.takeTurn = turns();
  }

  /** Says what is padded or cropped. */
  remark() {
    const { layer, padding } = this.outcome;
    return `${layer.isTransposed ? "Crops" : "Pads"} ${sidesOf(padding)}.`;
  }

  /**
   * The figures of one output channel: its filters, its bias, and itself.
   * @param {number} O
   */
  channelFigures(O) {
    const { layer, padding } = this.outcome;
    const filters = (layer.isFull && this.filters[O]) || [];
    const isOne = !layer.isConv || layer.inputs === 1;
    const size = times(padding.axes.map((a) => a.output));
    return [
      ...filters.map((board, I) =>
        board.figure("Filter", isOne ? times(board.size) : `${layer.channelsOf(O)[I]}→${O}`),
      ),
      this.biases[O]?.figure("Bias") || "",
      this.outputs[O].figure(layer.outputs > 1 ? `Output ${O}` : "Output", size),
    ];
  }

  figures() {
    const { layer } = this.outcome;
    const size = times(layer.settings.size);
    const inputs = this.inputs.map((board, C) =>
      board.figure(layer.inputs > 1 ? `Input ${C}` : "Input", size),
    );
    const channels = range(layer.outputs).map((O) => this.channelFigures(O));
    const [input, output] = [this.inputs[0].size, this.outputs[0].size];
    const kernel = layer.isFull && layer.hasFilter ? layer.settings.kernel : [0, 0];
    const [rows, columns] = [
      Math.max(kernel[0], output[0]),
      kernel[1] + output[1] + Number(layer.hasBias),
    ];
    if (layer.inputs * layer.outputs === 1) {
      const down = Math.max(input[0], rows) + (layer.isTransposed ? 3 : 0);
      return figures(input[1] + columns, down, [...inputs, ...channels[0]], input[1] + output[1]);
    }
    const groups = [inputs, ...channels].map((parts) => el("div", { class: "channel" }, ...parts));
    groups[0].classList.add("inputs");
    return figures(
      input[1] * layer.inputs,
      input[0] + rows * Math.ceil(layer.outputs / 2) + 3,
      groups,
    );
  }

  /**
   * @param {Place} cell
   * @param {import("./api.js").Tap[]} taps
   */
  markWindow(cell, taps) {
    const { layer } = this.outcome;
    const read = taps.map((tap) => placeIn(layer.inputLayout, tap.index));
    const weights = taps.map((tap) =>
      layer.drawnPlace(placeIn(layer.filterLayout, tap.weight_index || [])),
    );
    const planar = (/** @type {Place[]} */ places) => places.map(({ H, W }) => [H, W]);
    this.outputs.forEach((board, C) => board.mark("lit", planar(C === cell.C ? [cell] : [])));
    this.biases.forEach((board, C) => board.mark("lit", C === cell.C ? [[0, 0]] : []));
    this.inputs.forEach((board, C) => board.mark("lit", planar(read.filter((p) => p.C === C))));
    this.filters.forEach((boards, O) =>
      boards.forEach((board, I) =>
        board.mark("lit", planar(weights.filter((p) => p.O === O && p.I === I))),
      ),
    );
  }

  /**
   * Lights the window of the cell nearest to `wanted`, and returns its explanation.
   * @param {Place} wanted
   */
  async light(wanted) {
    const { layer, call, output, padding } = this.outcome;
    const [H, W] = [wanted.H, wanted.W].map((n, i) => Math.min(n, padding.axes[i].output - 1));
    const place = { C: Math.min(wanted.C, layer.outputs - 1), H, W };
    const cell = indexIn(output.layout, place);
    const isLast = this.takeTurn();
    /** @type {import("./api.js").Explanation} */
    const explanation = await post(call, "/explain", { cell });
    if (isLast()) {
      this.markWindow(place, explanation.taps);
      this.arithmetic.replaceChildren(...workings(`output[${cell.join(", ")}]`, explanation));
    }
    return explanation;
  }
}

/**
 * A cell's arithmetic: one line, or for a quantized call a line for each step of its rounding.
 * @param {string} name
 * @param {import("./api.js").Explanation} explanation
 */
export function workings(name, { arithmetic, requantization }) {
  if (!requantization) return [el("b", {}, `${name} = `), typeset(arithmetic)];
  const steps = requantization.steps.flatMap((step) => [
    el("dt", {}, step.name),
    el("dd", {}, `${typeset(step.arithmetic)} = `, el("b", {}, String(step.value))),
  ]);
  return [el("b", {}, name), `, by the rule ${requantization.rounding}`, el("dl", {}, ...steps)];
}
