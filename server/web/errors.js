// The wrong cells of a diagnosis: on a grid if the output is small, and else as a heat map.
import { Board, figures } from "./board.js";
import { outputCell } from "./cells.js";
import { el, head, hint } from "./dom.js";
import { abridged, counted, range, times } from "./numbers.js";
import { indexIn, placeIn, sizeOf, valueAt } from "./tensors.js";

/**
 * @typedef {import("./api.js").Value} Value
 * @typedef {{index: number[], expected: Value, got: Value}} WrongCell
 *
 * @typedef {object} ErrorMap
 * @property {number[]} shape in blocks
 * @property {number[]} block
 * @property {number[]} wrong
 * @property {Value[]} largest_error
 * @property {WrongCell[]} cells
 */

/**
 * Whether boards can show every cell of an output.
 * @param {{shape: number[], layout: string}} output
 */
export function fitsBoards(output) {
  const [images, depth, channels, rows, columns] = Array.from("NDCHW", (axis) =>
    sizeOf(output, axis),
  );
  return (
    images * depth === 1 &&
    channels <= 8 &&
    Math.max(rows, columns) <= 24 &&
    channels * rows * columns <= 600
  );
}

/**
 * @param {import("./api.js").Tensor} output the right one
 * @param {ErrorMap} map
 * @param {(index: number[], wrong: WrongCell | undefined, into: HTMLElement) => void} explain
 */
export function wrongCellsCard(output, { cells }, explain) {
  const wrong = new Map(cells.map((cell) => [String(cell.index), cell]));
  const [channels, rows, columns] = Array.from("CHW", (axis) => sizeOf(output, axis));
  const arithmetic = el("div", { class: "arithmetic", "aria-live": "polite" });

  /** @param {import("./tensors.js").Place} place */
  function choose(place) {
    for (const side of [yours, right])
      side.forEach((board, C) => board.mark("lit", C === place.C ? [[place.H, place.W]] : []));
    const index = indexIn(output.layout, place);
    explain(index, wrong.get(String(index)), arithmetic);
  }

  /**
   * @param {string} name
   * @param {(wrong: WrongCell | undefined, right: Value) => Value} show
   */
  const boards = (name, show) =>
    range(channels).map((C) => {
      const label = channels > 1 ? `${name}, channel ${C}` : name;
      return new Board(label, [0, 0], [rows, columns], (H, W) => {
        const found = wrong.get(String(indexIn(output.layout, { C, H, W })));
        const value = show(found, valueAt(output, { C, H, W }));
        const cell = outputCell(`${label} ${H}, ${W}${found ? ", wrong" : ""}`, value, () =>
          choose({ C, H, W }),
        );
        cell.classList.toggle("differs", Boolean(found) && name === "yours");
        return cell;
      });
    });
  const yours = boards("yours", (found) => (found ? found.got : "✓"));
  const right = boards("right", (_, value) => value);
  const pairs = range(channels).map((C) => {
    const which = channels > 1 ? `channel ${C}` : "";
    return el(
      "div",
      { class: "channel" },
      yours[C].figure("Yours", which),
      right[C].figure("Right", which),
    );
  });
  choose(cells.length ? placeIn(output.layout, cells[0].index) : { C: 0, H: 0, W: 0 });
  const title = head("Cell by cell", "Point at a cell to see how it is computed.");
  return el("section", { class: "card" }, title, figures(2 * columns, rows + 2, pairs), arithmetic);
}

/**
 * @param {ErrorMap} map
 * @param {number} at a block
 */
function describeBlock({ shape, block, wrong, largest_error: errors }, at) {
  const firsts = [Math.floor(at / shape[1]) * block[0], (at % shape[1]) * block[1]];
  const place = `${block.some((n) => n > 1) ? "From row" : "Row"} ${firsts[0]}, column ${firsts[1]}`;
  if (!wrong[at]) return `${place}: every cell is right.`;
  return `${place}: ${counted(wrong[at], "wrong cell")}, off by up to ${abridged(errors[at])}.`;
}

/**
 * @param {{shape: number[], layout: string}} output
 * @param {ErrorMap} map
 */
export function heatMapCard(output, map) {
  const [height, width] = map.shape;
  const label = "A map of the wrong cells. The verdict says where they lie.";
  const canvas = el("canvas", { class: "heat", width, height, role: "img", "aria-label": label });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const errors = map.largest_error.map(Number);
  const worst = errors.indexOf(Math.max(...errors));
  const scale = Math.max(...errors.filter(isFinite));
  map.wrong.forEach((count, at) => {
    if (count === 0) return;
    pen.fillStyle = `rgb(226 50 80 / ${0.3 + 0.7 * Math.min(errors[at] / scale, 1)})`;
    pen.fillRect(at % width, Math.floor(at / width), 1, 1);
  });
  canvas.style.setProperty("--ratio", String(Math.min(width / height, 24)));
  const readout = el("div", { class: "arithmetic" }, describeBlock(map, worst));
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const shares = [offsetY / canvas.clientHeight, offsetX / canvas.clientWidth];
    const [y, x] = shares.map((share, i) =>
      Math.min(Math.max(Math.floor(share * map.shape[i]), 0), map.shape[i] - 1),
    );
    readout.textContent = describeBlock(map, y * width + x);
  });
  const remark = `The output is ${times(output.shape)} (${output.layout}).`;
  const key = hint(
    "Each point stands for all the channels at its place. A deeper red is a larger error.",
  );
  return el(
    "section",
    { class: "card" },
    head("Where the errors lie", remark),
    canvas,
    readout,
    key,
  );
}
