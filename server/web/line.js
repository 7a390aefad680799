// The field at the top of the page, which makes the grid a layer from a line of code.
import { inputFor, settingsFor } from "./adopt.js";
import { Refusal, asRefusal, post, remembered } from "./api.js";
import { argumentFor, byRole, catalog } from "./catalog.js";
import { byId } from "./dom.js";
import { range, sentence, times } from "./numbers.js";
import { reset, state } from "./state.js";

/** @typedef {import("./adopt.js").Reading} Reading */

/** Wide enough for the usual windows, and divided by the usual strides. */
const ROOMY_SIZE = [480, 480];
const ASSUMED_KERNEL = 3;

/**
 * A function such as F.conv2d does not give its filter's shape, so one is assumed.
 * @param {Reading} reading
 */
function assumedFilter({ op, dialect, arguments: args }) {
  if (!argumentFor(dialect, op, "filter") || byRole(dialect, op, args).kernel) return undefined;
  return { shape: range(catalog.ops[op].rank).map(() => ASSUMED_KERNEL) };
}

/** How the server reads the line, and the grid's settings for it if there are any. */
export const readLine = remembered(async (/** @type {string} */ line) => {
  /** @type {Reading} */
  const reading = await post({ route: "layer/arguments", args: { layer: line } });
  const filter = assumedFilter(reading);
  /**
   * The call of the line itself, with its true channels and only the shapes of its tensors.
   * @param {number[]} size
   */
  const callAt = (size) => ({
    route: "layer",
    args: { layer: line, input: inputFor(reading, size), ...(filter && { filter }) },
  });
  const call = callAt(ROOMY_SIZE);
  /** @type {import("./api.js").Result} */
  const real = await post(call, "/padding");
  const { settings, note } = await settingsFor({ ...reading, input: call.args.input }, real);
  const assumption =
    filter && `The line does not give the filter's size, so it is taken as ${times(filter.shape)}.`;
  const notes = [assumption, note, reading.note].filter(Boolean);
  return { reading, settings, call, real, callAt, note: notes.join(" ") };
});

/** @param {(error: unknown) => void} report */
export function lineField(report) {
  const field = /** @type {HTMLInputElement} */ (byId("line"));
  let shown = "";

  async function submit() {
    const line = field.value.trim() || field.placeholder;
    const read = await readLine(line).catch(asRefusal);
    if (read instanceof Refusal) {
      byId("line-error").textContent = sentence(read.message);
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
