// How a transposed convolution spreads its input: each cell lays down a copy of the filter.
import { post } from "./api.js";
import { figures } from "./board.js";
import { Layer } from "./call.js";
import { plainCell, shading } from "./cells.js";
import { el, head, replace, turns } from "./dom.js";
import { range, readNumber } from "./numbers.js";
import { outputBoard } from "./scene.js";
import { nest, valueAt } from "./tensors.js";

/** @typedef {import("./tensors.js").Place} Place */

/**
 * The layer's window, run on one channel of floats with these values.
 * @param {Layer} layer
 * @param {(place: Place) => number} cell
 * @param {(place: Place) => number} weight
 * @returns {Promise<import("./api.js").Result>}
 */
function runOn({ settings }, cell, weight) {
  const plain = new Layer("", { ...settings, view: "compare" });
  const sizes = (/** @type {number[]} */ [H, W]) => ({ N: 1, C: 1, I: 1, O: 1, H, W });
  return post(plain.call(), "", {
    input: nest(plain.inputLayout, sizes(settings.size), cell),
    filter: nest(plain.filterLayout, sizes(settings.kernel), weight),
  });
}

export class Spread {
  constructor() {
    this.node = el("section", { class: "card", id: "spread" });
    this.takeTurn = turns();
  }

  /**
   * @param {import("./scene.js").Scene} scene
   * @param {Place} wanted an input cell
   */
  async show({ outcome: { layer }, inputs, outputs }, wanted) {
    const isLast = this.takeTurn();
    const [H, W] = [wanted.H, wanted.W].map((n, i) => Math.min(n, layer.settings.size[i] - 1));
    const C = Math.min(wanted.C, layer.inputs - 1);
    const { O, I } = layer.drawnPlace({ I: C, H, W });
    const text = layer.inputText({ C, H, W });
    const alone = (/** @type {Place} */ place) => Number(place.H === H && place.W === W);
    const [copy, reach, overlap] = await Promise.all([
      runOn(
        layer,
        (place) => alone(place) * readNumber(text),
        (place) => readNumber(layer.weightText({ ...place, O, I })),
      ),
      runOn(layer, alone, () => 1),
      runOn(
        layer,
        () => 1,
        () => 1,
      ),
    ]);
    if (!isLast()) return;
    inputs.forEach((board, channel) => board.mark("source", channel === C ? [[H, W]] : []));
    const places = range(copy.padding.axes[0].output).flatMap((y) =>
      range(copy.padding.axes[1].output).map((x) => [y, x]),
    );
    const reached = places.filter(([y, x]) => valueAt(reach.output, { H: y, W: x }));
    outputs.forEach((board, channel) =>
      board.mark("reached", layer.channelsOf(channel).includes(C) ? reached : []),
    );
    const copyBoard = outputBoard("one copy", copy.padding, true, (y, x) =>
      valueAt(reach.output, { H: y, W: x })
        ? plainCell("source", valueAt(copy.output, { H: y, W: x }))
        : plainCell("empty", ""),
    );
    const shade = shading(overlap.output.data);
    const overlapBoard = outputBoard("overlaps", copy.padding, true, (y, x) => {
      const count = valueAt(overlap.output, { H: y, W: x });
      return shade(plainCell("result", count), count);
    });
    const [rows, columns] = copyBoard.size;
    replace(
      this.node,
      head(
        "How it spreads its input",
        "Each input lays a copy of the filter on the output, and the copies add up. Point at an input.",
      ),
      figures(2 * columns, rows + 4, [
        copyBoard.figure("One copy", `${text} × the filter, from row ${H}, column ${W}`),
        overlapBoard.figure("Overlaps", "the copies on each cell"),
      ]),
    );
  }
}
