// A close look at one pixel of the image view, before and after.
import { post } from "./api.js";
import { Board, figures } from "./board.js";
import { plainCell } from "./cells.js";
import { el, head } from "./dom.js";
import { effectCall, kernelSize } from "./effects.js";
import { typeset } from "./numbers.js";
import { penOf } from "./picture.js";

const REACH = 3; // pixels on each side of the chosen one
const SIDE = 2 * REACH + 1;

/**
 * The pixels around one, each with its red value, and those values alone.
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} centre
 */
function closeUp(canvas, centre) {
  const [top, left] = centre.map((n) => Math.max(n - REACH, 0));
  const rows = Math.min(centre[0] + REACH + 1, canvas.height) - top;
  const columns = Math.min(centre[1] + REACH + 1, canvas.width) - left;
  const { data } = penOf(canvas).getImageData(left, top, columns, rows);
  const middle = [centre[0] - top, centre[1] - left];
  const board = new Board(
    "pixels",
    middle.map((n) => n - REACH),
    [SIDE, SIDE],
    (y, x) => {
      if (y < 0 || y >= rows || x < 0 || x >= columns) return plainCell("padding", "");
      const [red, green, blue, alpha] = data.slice(4 * (y * columns + x));
      if (alpha === 0) return plainCell("empty", "");
      const cell = plainCell(3 * red + 6 * green + blue > 1300 ? "bright" : "dark", red);
      cell.style.background = `rgb(${red} ${green} ${blue})`;
      return cell;
    },
  );
  const input = { shape: [rows, columns], data: Array.from(data.filter((_, i) => i % 4 === 0)) };
  const isOpaque = data.every((sample, i) => i % 4 !== 3 || sample === 255);
  return { board, input, cell: middle, isOpaque };
}

/**
 * @param {HTMLCanvasElement[]} canvases before and after
 * @param {number[]} pixel
 * @param {string} remark on the values after
 */
export async function loupe(canvases, pixel, remark) {
  const [from, to] = canvases.map((canvas) => closeUp(canvas, pixel));
  const call = effectCall();
  // Near transparency the red values alone do not give the result.
  const explains = call.route !== "pipeline" && Math.max(...kernelSize()) <= SIDE && from.isOpaque;
  /** @type {import("./api.js").Explanation} */
  const { taps, arithmetic } = explains
    ? await post(call, "/explain", { input: from.input, cell: from.cell })
    : { taps: [{ index: from.cell }], arithmetic: "" };
  from.board.mark(
    "lit",
    taps.map((tap) => tap.index),
  );
  to.board.mark("lit", [to.cell]);
  return [
    head(`Row ${pixel[0]}, column ${pixel[1]}`, "Point at the picture."),
    figures(2 * SIDE, 13, [
      from.board.figure("Before", "red values"),
      to.board.figure("After", remark),
    ]),
    arithmetic && el("div", { class: "arithmetic" }, typeset(arithmetic)),
  ];
}
