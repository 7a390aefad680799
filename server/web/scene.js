// One call drawn: its padded input, filter and output, and what the chosen output cell read.
import { post } from "./api.js";
import { Board, editableCell, outputCell, plainCell, shading } from "./board.js";
import { filterCells, inputCells, isPool, isTransposed } from "./call.js";
import { el, turns } from "./dom.js";
import { state, update } from "./state.js";

/** @typedef {import("./api.js").Call} Call */
/** @typedef {import("./api.js").Result} Result */
/** @typedef {{call: Call, result: Result, padded: import("./api.js").Value[]}} Outcome */

/**
 * `padded` is the input with its padding, if padded cells copy real ones.
 * @param {Call} call
 * @returns {Promise<Outcome>}
 */
export async function compute(call) {
  /** @type {Result} */
  const result = await post(call);
  const { fill, axes } = result.padding;
  if (typeof fill !== "string" || fill === "ignored") return { call, result, padded: [] };
  const steps = [{ op: "pad", padding: axes.map((a) => [a.before, a.after]), pad_fill: fill }];
  const { output } = await post({ route: "pipeline", args: { input: call.args.input, steps } });
  return { call, result, padded: output.data };
}

/**
 * @param {string} name
 * @param {Outcome} outcome
 */
function inputBoard(name, { result, padded }) {
  const { fill = "ignored", axes } = result.padding;
  const [down, across] = axes;
  const values = inputCells();
  const shade = shading(values);
  const first = axes.map((a) => (isTransposed() ? 0 : -a.before));
  const size = axes.map((a) => (isTransposed() ? a.input : a.padded + (a.overhang || 0)));
  return new Board(name, first, size, (y, x) => {
    if (y >= 0 && y < down.input && x >= 0 && x < across.input) {
      const index = y * across.input + x;
      const cell = editableCell(`${name} ${y}, ${x}`, values, index, (input) => update({ input }));
      cell.classList.toggle(
        "dropped",
        y >= down.input - down.dropped || x >= across.input - across.dropped,
      );
      return shade(cell, values[index]);
    }
    if (y >= down.input + down.after || x >= across.input + across.after)
      return plainCell("overhang", "");
    const copied = padded[(y + down.before) * across.padded + x + across.before];
    return plainCell("padding", padded.length ? copied : fill === "ignored" ? "·" : fill);
  });
}

/** @param {string} name */
function filterBoard(name) {
  const values = filterCells();
  return new Board(name, [0, 0], state.kernel, (y, x) =>
    editableCell(`${name} ${y}, ${x}`, values, y * state.kernel[1] + x, (filter) =>
      update({ filter }),
    ),
  );
}

/**
 * @param {string} name
 * @param {Result} result
 * @param {(cell: number[]) => void} choose
 */
function outputBoard(name, { output, padding }, choose) {
  const [rows, columns] = output.shape;
  const shade = shading(output.data);
  const first = padding.axes.map((a) => (isTransposed() ? -a.before : 0));
  const size = padding.axes.map((a) =>
    isTransposed() ? a.padded - Math.min(a.after, 0) : a.output,
  );
  return new Board(name, first, size, (y, x) => {
    if (y < 0 || y >= rows || x < 0 || x >= columns) return plainCell("cropped", "");
    const cell = outputCell(`${name} ${y}, ${x}`, output.data[y * columns + x]);
    for (const event of ["pointerenter", "focus", "click"])
      cell.addEventListener(event, () => choose([y, x]));
    return shade(cell, output.data[y * columns + x]);
  });
}

export class Scene {
  /**
   * @param {string} prefix of its grids' names
   * @param {Outcome} outcome
   * @param {(cell: number[]) => void} choose
   */
  constructor(prefix, outcome, choose) {
    this.outcome = outcome;
    this.input = inputBoard(`${prefix}input`, outcome);
    this.filter = filterBoard(`${prefix}filter`);
    this.output = outputBoard(`${prefix}output`, outcome.result, choose);
    this.arithmetic = el("p", { class: "arithmetic", "aria-live": "polite" });
    this.takeTurn = turns();
  }

  /** @param {boolean} withFilter */
  figures(withFilter) {
    const { output, padding } = this.outcome.result;
    const [down, across] = padding.axes;
    const sides = `top ${down.before}, bottom ${down.after}, left ${across.before}, right ${across.after}`;
    const [padded, cropped] = isTransposed()
      ? ["", `, cropped ${sides}`]
      : [`, padded ${sides}`, ""];
    return el(
      "div",
      { class: "figures" },
      this.input.figure("Input", `${down.input}×${across.input}${padded}`),
      withFilter && !isPool() ? this.filter.figure("Filter", state.kernel.join("×")) : "",
      this.output.figure("Output", output.shape.join("×") + cropped),
    );
  }

  /**
   * Lights the window of the cell nearest to `wanted`, and returns its explanation.
   * @param {number[]} wanted
   */
  async light(wanted) {
    const cell = wanted.map((n, i) => Math.min(n, this.outcome.result.output.shape[i] - 1));
    const isLast = this.takeTurn();
    /** @type {import("./api.js").Explanation} */
    const explanation = await post(this.outcome.call, "/explain", { cell });
    if (isLast()) {
      this.output.mark("lit", [cell]);
      this.input.mark(
        "lit",
        explanation.taps.map((tap) => tap.index),
      );
      this.filter.mark(
        "lit",
        explanation.taps.map((tap) => tap.weight_index),
      );
      this.arithmetic.replaceChildren(
        el("b", {}, `output[${cell.join(", ")}] = `),
        typeset(explanation.arithmetic),
      );
    }
    return explanation;
  }
}

/** @param {string} formula */
export function typeset(formula) {
  return formula.replace(/ x /g, "\u00a0×\u00a0");
}

/**
 * A key to the kinds of cell that `root` has.
 * @param {HTMLElement} root
 */
export function legend(root) {
  const kinds = {
    padding: "padding",
    dropped: "dropped: after the last window",
    overhang: "overhang: always ignored",
    cropped: "cropped",
    differs: "differs",
  };
  const present = Object.entries(kinds).filter(([kind]) => root.querySelector(`.${kind}`));
  const items = present.map(([kind, words]) =>
    el("li", {}, el("i", { class: `swatch ${kind}` }), words),
  );
  return el(
    "ul",
    { class: "legend" },
    el("li", {}, el("i", { class: "swatch lit" }), "the chosen cell's window"),
    ...items,
  );
}
