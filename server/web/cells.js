// The cells of a board: those that show a number, and those that take one.
import { el, replacing } from "./dom.js";
import { abridged, doubtAbout, splitMatrix } from "./numbers.js";

/** @typedef {import("./api.js").Value} Value */

/**
 * @template {HTMLElement} Cell
 * @param {Cell} cell
 * @param {Value} value
 */
function withExactTitle(cell, value) {
  if (abridged(value).startsWith("≈")) cell.title = String(value);
  return cell;
}

/**
 * A cell that only shows something.
 * @param {string} kind its class
 * @param {Value} value
 */
export function plainCell(kind, value) {
  return withExactTitle(el("span", { class: `cell ${kind}` }, abridged(value)), value);
}

/**
 * A cell that is chosen by pointing at it or by giving it the focus.
 * @param {string} label
 * @param {Value} value
 * @param {() => void} choose
 */
export function outputCell(label, value, choose) {
  const attributes = { class: "cell result", type: "button", "aria-label": `${label}: ${value}` };
  return withExactTitle(onPointing(el("button", attributes, abridged(value)), choose), value);
}

/**
 * @template {HTMLElement} Cell
 * @param {Cell} cell
 * @param {() => void} choose
 */
export function onPointing(cell, choose) {
  for (const event of ["pointerenter", "focus", "click"]) cell.addEventListener(event, choose);
  return cell;
}

/**
 * Shows the doubt beside the field, and returns whether there is none.
 * @param {HTMLInputElement} input
 * @param {string} doubt
 */
function isSettled(input, doubt) {
  input.setCustomValidity(doubt);
  return input.reportValidity();
}

/**
 * A field for a number. It hands over what was typed on Enter or when it is left, and a pasted
 * matrix at once.
 * @param {string} label
 * @param {string} text
 * @param {(rows: string[][]) => void} take
 */
export function numberField(label, text, take) {
  const input = el("input", { autocomplete: "off", spellcheck: "false", "aria-label": label });
  let settled = text;
  input.value = abridged(text);

  /** @param {string[][]} rows */
  function hand(rows) {
    if (!isSettled(input, rows.flat().map(doubtAbout).find(Boolean) || "")) return;
    delete input.dataset.typed;
    input.value = settled = rows[0][0];
    take(rows);
  }

  input.addEventListener("input", () => {
    input.dataset.typed = "true";
    input.setCustomValidity("");
  });
  input.addEventListener("focus", () => {
    if (input.dataset.typed) return;
    input.value = settled;
    input.select();
  });
  input.addEventListener("blur", () => {
    if (replacing.active) return;
    // A doubt is shown once. Leaving the field a second time gives up what was typed.
    if (input.dataset.typed && input.validity.valid) hand([[input.value.trim()]]);
    else delete input.dataset.typed;
    if (input.dataset.typed) return;
    input.setCustomValidity("");
    input.value = abridged(settled);
  });
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && input.dataset.typed) hand([[input.value.trim()]]);
  });
  input.addEventListener("paste", (event) => {
    const pasted = event.clipboardData?.getData("text").trim() || "";
    if (!/[\s;[]|,.*,/.test(pasted) || splitMatrix(pasted).length === 0) return;
    event.preventDefault();
    hand(splitMatrix(pasted));
  });
  return withExactTitle(input, text);
}

/**
 * @param {string} label
 * @param {string} text
 * @param {(rows: string[][]) => void} take
 */
export function editableCell(label, text, take) {
  const cell = numberField(label, text, take);
  cell.className = "cell real";
  return cell;
}

/**
 * Tints a cell by where its value lies among `values`.
 * @param {Value[]} values
 */
export function shading(values) {
  const numbers = values.map(Number).filter(isFinite);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  /**
   * @param {HTMLElement} cell
   * @param {Value} value
   */
  return (cell, value) => {
    cell.style.setProperty("--level", String((Number(value) - low) / (high - low) || 0));
    return cell;
  };
}
