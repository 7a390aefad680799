// The field at the top of the page, which makes the grid a layer from a line of code.
import { inputFor, settingsFor } from "./adopt.js";
import { Refusal, asRefusal, post, remembered } from "./api.js";
import { byId } from "./dom.js";
import { sentence } from "./numbers.js";
import { reset, state } from "./state.js";

/** @typedef {import("./adopt.js").Reading} Reading */

/** Wide enough for any window that the grid can draw, and divided by the usual strides. */
const ROOMY_SIZE = [96, 96];

/**
 * The call of the line itself, with its true channels and only the shape of an input.
 * @param {string} line
 * @param {Reading} reading
 * @param {number[]} size
 */
function callOf(line, reading, size) {
  return { route: "layer", args: { layer: line, input: inputFor(reading, size) } };
}

/** How the server reads the line, and the grid's settings for it if there are any. */
export const readLine = remembered(async (/** @type {string} */ line) => {
  /** @type {Reading} */
  const reading = await post({ route: "layer/arguments", args: { layer: line } });
  const call = callOf(line, reading, ROOMY_SIZE);
  /** @type {import("./api.js").Result} */
  const real = await post(call, "/padding");
  const { settings, note } = await settingsFor({ ...reading, input: call.args.input }, real);
  const callAt = (/** @type {number[]} */ size) => callOf(line, reading, size);
  return { reading, settings, call, real, callAt, note: `${note} ${reading.note || ""}`.trim() };
});

/** @param {(error: unknown) => void} report */
export function lineField(report) {
  const field = /** @type {HTMLInputElement} */ (byId("line"));
  let shown = "";

  async function submit() {
    const line = field.value.trim() || field.placeholder;
    const read = await readLine(line).catch(asRefusal);
    if (read instanceof Refusal) {
      const lacksFilter = read.field === "filter";
      const advice = " A layer, such as nn.Conv2d, names those sizes; a function does not.";
      byId("line-error").textContent = sentence(read.message) + (lacksFilter ? advice : "");
      return;
    }
    const view = state.view === "compare" && read.settings ? "compare" : "grid";
    reset({ ...read.settings, line, view }, read.note);
  }

  byId("line-form").addEventListener("submit", (event) => {
    event.preventDefault();
    submit().catch(report);
  });
  field.addEventListener("input", () => (byId("line-error").textContent = ""));
  field.addEventListener("paste", (event) => {
    const replacesAll =
      Number(field.selectionEnd) - Number(field.selectionStart) === field.value.length;
    if (!event.clipboardData || !replacesAll) return;
    event.preventDefault(); // A field of one line would join the lines, and their comments too.
    const lines = event.clipboardData.getData("text").split("\n");
    field.value = lines.map((line) => line.replace(/#[^"']*$/, "").trim()).join(" ");
    byId("line-error").textContent = "";
    submit().catch(report);
  });

  /** Shows the state's line when that changes. */
  return () => {
    if (shown !== state.line) field.value = shown = state.line;
  };
}
