// The call behind each effect of the image view, and the kernel that it uses.
import { post } from "./api.js";
import { Board, figures } from "./board.js";
import { catalog, modeArguments } from "./catalog.js";
import { editableCell, shading } from "./cells.js";
import { hint } from "./dom.js";
import { range, readNumber, times } from "./numbers.js";
import { DEFAULTS } from "./settings.js";
import { state, update } from "./state.js";

const LARGEST_DRAWN = 9; // cells on a side of a kernel

/** @type {Record<string, Record<string, string>[]>} */
const MORPHOLOGY = {
  dilation: [{ op: "dilation2d" }],
  erosion: [{ op: "erosion2d" }],
  opening: [{ op: "erosion2d" }, { op: "dilation2d" }],
  closing: [{ op: "dilation2d" }, { op: "erosion2d" }],
  gradient: [
    { name: "eroded", op: "erosion2d" },
    { op: "dilation2d", input: "input" },
    { op: "subtract", other: "eroded" },
  ],
};

export const isMorphology = () => state.effect in MORPHOLOGY;
const kernelName = () => (isMorphology() ? state.element : state.effect);
const isCustom = () => kernelName() === "custom";
export const hasSize = () =>
  !isCustom() && (isMorphology() || ["gaussian", "box"].includes(state.effect));

/** The user's own kernel, as the texts of its rows. A link may give nine numbers in one row. */
function customRows() {
  const key = isMorphology() ? "mask" : "weights";
  const split = (/** @type {string} */ text) => text.split(";").map((row) => row.split(","));
  const rows = split(state[key]);
  if (
    rows.flat().some((text) => isNaN(readNumber(text))) ||
    rows.some((row) => row.length !== rows[0].length)
  )
    return split(DEFAULTS[key]);
  const isFlat = !state[key].includes(";") && rows[0].length === 9;
  return isFlat ? range(3).map((y) => rows[0].slice(3 * y, 3 * y + 3)) : rows;
}

export function kernelSize() {
  if (isCustom()) return [customRows().length, customRows()[0].length];
  return hasSize() ? [state.span[0], state.span[0]] : [3, 3];
}

function kernelArgument() {
  if (!isCustom()) return { filter: hasSize() ? `${kernelName()}:${state.span[0]}` : kernelName() };
  const numbers = customRows().map((row) => row.map(readNumber));
  return isMorphology()
    ? { footprint: numbers.map((row) => row.map((n) => Number(n !== 0))) }
    : { filter: numbers };
}

/** @returns {import("./api.js").Call} */
export function effectCall() {
  const steps = MORPHOLOGY[state.effect] || [{ op: "conv2d" }];
  const args = {
    ...kernelArgument(),
    ...modeArguments(catalog.default_dialect, steps[0].op, "same"),
  };
  if (!isMorphology())
    return {
      route: "conv2d",
      args: { ...args, pad_fill: state.border === "0" ? 0 : state.border },
    };
  if (steps.length === 1) return { route: steps[0].op, args };
  return {
    route: "pipeline",
    args: { steps: steps.map((step) => (step.other ? step : { ...step, ...args })) },
  };
}

/** The server lists a named kernel's weights when it explains a window of the same size. */
async function namedRows() {
  const shape = kernelSize();
  const call = { route: isMorphology() ? "dilation2d" : "conv2d", args: kernelArgument() };
  /** @type {import("./api.js").Explanation} */
  const { taps } = await post(call, "/explain", { input: { shape, fill: 0 }, cell: [0, 0] });
  const texts = taps.map(({ weight }) => String(isMorphology() ? Number(weight === 0) : weight));
  return range(shape[0]).map((y) => texts.slice(y * shape[1], (y + 1) * shape[1]));
}

/**
 * Makes the kernel the user's own. A matrix that is pasted into the first cell replaces it.
 * @param {string[][]} shown
 * @param {number[]} first
 * @param {string[][]} typed
 */
function takeWeights(shown, [top, left], typed) {
  const rows = isCustom() ? customRows() : shown;
  const replaces = top === 0 && left === 0 && typed.length > 1;
  const size = replaces ? [typed.length, typed[0].length] : [rows.length, rows[0].length];
  /** @type {(y: number, x: number) => string} */
  const textAt = (y, x) => typed[y - top]?.[x - left] ?? (replaces ? "0" : rows[y][x]);
  const matrix = range(size[0])
    .map((y) => range(size[1]).map((x) => textAt(y, x).replace(/,/g, ".")))
    .join(";");
  update(
    isMorphology() ? { element: "custom", mask: matrix } : { effect: "custom", weights: matrix },
  );
}

/** The kernel as a matrix to type in. */
export async function kernelFigure() {
  const size = kernelSize();
  if (Math.max(...size) > LARGEST_DRAWN)
    return hint(
      `It is ${times(size)}. One of up to ${times([LARGEST_DRAWN, LARGEST_DRAWN])} can be edited here.`,
    );
  const rows = isCustom() ? customRows() : await namedRows();
  const shade = shading(rows.flat().map(readNumber));
  const board = new Board("kernel", [0, 0], size, (y, x) => {
    const cell = editableCell(`weight ${y}, ${x}`, rows[y][x], (typed) =>
      takeWeights(rows, [y, x], typed),
    );
    return shade(cell, readNumber(rows[y][x]));
  });
  return figures(size[1], 13, [
    board.figure(times(size), isMorphology() ? "1 is inside" : "weights"),
  ]);
}
