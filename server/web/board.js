// Grids of cells. Each is one stop for Tab, and arrow keys move within it.
import { ARROWS, el } from "./dom.js";

/** @typedef {import("./api.js").Value} Value */

/** @param {Value} value */
function abridged(value) {
  if (typeof value === "string") return value.replace("Infinity", "∞");
  if (Math.abs(value) >= 1e6) return value.toExponential(0).replace("+", "");
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
}

/**
 * A cell that only shows something.
 * @param {string} kind its class
 * @param {Value} value
 */
export function plainCell(kind, value) {
  return el("span", { class: `cell ${kind}` }, abridged(value));
}

/**
 * @param {string} label
 * @param {number[]} values all of its grid's, flat
 * @param {number} index
 * @param {(values: number[]) => void} edit
 */
export function editableCell(label, values, index, edit) {
  const input = el("input", { class: "cell real", inputmode: "decimal", "aria-label": label });
  input.value = String(values[index]);
  input.addEventListener("focus", () => input.select());
  input.addEventListener("change", () => {
    const typed = input.value.trim() ? Number(input.value.replace(",", ".")) : NaN;
    input.setCustomValidity(isFinite(typed) ? "" : "Type a number.");
    if (input.reportValidity()) edit(values.map((value, i) => (i === index ? typed : value)));
  });
  return input;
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

export class Board {
  /**
   * Rows and columns may start below 0, as padding does.
   * @param {string} name
   * @param {number[]} first
   * @param {number[]} size
   * @param {(y: number, x: number) => HTMLElement} make
   */
  constructor(name, first, size, make) {
    /** @type {Map<string, HTMLElement>} */
    this.cells = new Map();
    this.node = el("div", { class: "board", role: "group", "aria-label": name });
    this.node.style.setProperty("--columns", String(size[1]));
    let longest = 1;
    for (let y = first[0]; y < first[0] + size[0]; y++) {
      for (let x = first[1]; x < first[1] + size[1]; x++) {
        const cell = make(y, x);
        const text = cell instanceof HTMLInputElement ? cell.value : cell.textContent || "";
        longest = Math.max(longest, text.length);
        this.cells.set(String([y, x]), cell);
        this.node.append(cell);
        if (cell.matches("input, button")) this.makeReachable(cell, `${name} ${y},${x}`, y, x);
      }
    }
    this.node.style.setProperty("--digits", String(longest));
    this.node.classList.toggle("dense", Math.max(...size) > 14);
  }

  /**
   * @param {HTMLElement} cell
   * @param {string} key
   * @param {number} y
   * @param {number} x
   */
  makeReachable(cell, key, y, x) {
    cell.dataset.key = key;
    cell.tabIndex = y || x ? -1 : 0;
    cell.addEventListener("focus", () => {
      this.node
        .querySelectorAll("[tabindex='0']")
        .forEach((stop) => stop.setAttribute("tabindex", "-1"));
      cell.tabIndex = 0;
    });
    cell.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      const next = step && this.cells.get(String([y + step[0], x + step[1]]));
      if (!next || !next.dataset.key) return;
      event.preventDefault();
      next.focus();
    });
  }

  /**
   * Gives the class to these cells, and takes it from the others.
   * @param {string} kind
   * @param {(number[] | undefined)[]} places
   */
  mark(kind, places) {
    const marked = new Set(places.map(String));
    this.cells.forEach((cell, place) => cell.classList.toggle(kind, marked.has(place)));
  }

  /**
   * @param {string} title
   * @param {string} detail
   */
  figure(title, detail) {
    const caption = el("figcaption", {}, el("b", {}, title), ` ${detail}`);
    return el("figure", {}, caption, el("div", { class: "scroller" }, this.node));
  }
}

/**
 * @param {string} label
 * @param {Value} value
 */
export function outputCell(label, value) {
  return el(
    "button",
    { class: "cell result", type: "button", "aria-label": `${label}: ${value}` },
    abridged(value),
  );
}
