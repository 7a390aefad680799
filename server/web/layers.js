// A model's layers as a table, with their padding, their risks and how a port of them fares.
import { causeLines } from "./check.js";
import { button, el, hint, table } from "./dom.js";
import { times } from "./numbers.js";

/**
 * @typedef {object} Step
 * @property {string} [name]
 * @property {string} op
 * @property {number[] | null} shape
 * @property {import("./api.js").Padding | null} padding
 * @property {{size: number[]} | null} receptive_field
 * @property {{mark: string, text: string}[]} marks
 * @property {import("./adopt.js").Reading} [call]
 *
 * @typedef {import("./api.js").Cause} Cause
 * @typedef {{verdict: string, matches: boolean | null, causes: Cause[]}} Finding
 * @typedef {Step & {label: string, finding?: Finding}} Row
 */

/** @param {Row} row */
function isMarked({ marks, finding }) {
  const isDoubted = ["differs", "suspect"].includes(finding?.verdict || "");
  return isDoubted || marks.some(({ mark }) => !mark.startsWith("harmless"));
}

/** @type {Record<string, (row: Row) => boolean>} For each choice of the setting `layers`. */
export const SHOWN = {
  windows: (row) => Boolean(row.padding) || isMarked(row),
  marked: isMarked,
  all: () => true,
};

/**
 * Names to show. TFLite joins those of fused layers with semicolons, and only the first is kept.
 * A folder that most of the names begin with is left out.
 * @param {Step[]} steps
 */
export function labelsOf(steps) {
  const names = steps.map(({ name }, i) => (name || "").split(";")[0] || String(i));
  const [folder] = names[Math.floor(names.length / 2)]?.match(/^[^/]+\//) || [""];
  const isShared =
    names.length > 2 && names.filter((n) => n.startsWith(folder)).length > 0.8 * names.length;
  return names.map(
    (name) => (isShared && name.startsWith(folder) && name.slice(folder.length)) || name,
  );
}

/** @param {Row} row */
function notesOn({ marks, finding }) {
  const notes = marks.map(({ mark, text }) =>
    el("p", { class: mark.startsWith("harmless") ? "hint" : "risk" }, text),
  );
  return el("div", {}, ...causeLines(finding?.causes || []), ...notes);
}

/** @param {Finding | undefined} finding */
function chipOf(finding) {
  if (!finding) return "";
  const mood = finding.matches ? "agrees" : finding.verdict === "not_compared" ? "" : "disagrees";
  return el("span", { class: `chip ${mood}` }, finding.verdict.replace(/_/g, " "));
}

/**
 * @param {Row[]} rows
 * @param {(row: Row) => void} open
 */
export function layerTable(rows, open) {
  if (rows.length === 0) return hint("There are no such layers.");
  const isCompared = rows.some((row) => row.finding);
  const cells = rows.map((row) => [
    row.call
      ? button(row.label, () => open(row), { class: "link", title: row.name || "" })
      : row.label,
    ...(isCompared ? [chipOf(row.finding)] : []),
    row.op,
    row.shape ? times(row.shape) : "unknown",
    row.padding ? row.padding.axes.map((a) => `${a.before},${a.after}`).join("  ") : "",
    row.receptive_field ? times(row.receptive_field.size) : "",
    notesOn(row),
  ]);
  const node = table(
    ["Layer", ...(isCompared ? ["Port"] : []), "Op", "Output", "Padding", "Field", "Notes"],
    cells,
  );
  node.className = "layers";
  const key = hint(
    "Padding is before and after, on each axis. The field is the part of the input that one output sees. Click a layer to open it in the grid.",
  );
  return el("div", { class: "stack" }, el("div", { class: "scroller", tabindex: 0 }, node), key);
}
