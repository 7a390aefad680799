// Grids of cells. Arrow keys move within one. Tab moves along cells that take numbers until Escape
// is pressed, and otherwise leaves the grid.
import { ARROWS, el } from "./dom.js";

/**
 * Whether the arrow key would only move the caret within a field.
 * @param {HTMLElement} cell
 * @param {number} across
 */
function movesCaret(cell, across) {
  if (!(cell instanceof HTMLInputElement) || across === 0) return false;
  return across < 0 ? cell.selectionStart !== 0 : cell.selectionEnd !== cell.value.length;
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
    this.size = size;
    /** @type {Map<string, HTMLElement>} */
    this.cells = new Map();
    /** @type {HTMLElement[]} those that take the focus, row by row */
    this.stops = [];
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
    if (this.node.querySelector("input")) this.node.setAttribute("aria-describedby", "board-keys");
  }

  /**
   * @param {HTMLElement} cell
   * @param {string} key
   * @param {number} y
   * @param {number} x
   */
  makeReachable(cell, key, y, x) {
    const place = this.stops.push(cell) - 1;
    let keepsTab = false;
    cell.dataset.key = key;
    cell.tabIndex = place ? -1 : 0;
    cell.addEventListener("focus", () => {
      for (const stop of this.stops) stop.tabIndex = stop === cell ? 0 : -1;
      keepsTab = cell instanceof HTMLInputElement;
    });
    cell.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      let next =
        step && !movesCaret(cell, step[1]) && this.cells.get(String([y + step[0], x + step[1]]));
      if (event.key === "Escape") keepsTab = false;
      if (event.key === "Tab" && keepsTab) next = this.stops[place + (event.shiftKey ? -1 : 1)];
      if (!next || !next.dataset.key) return;
      event.preventDefault();
      next.focus();
    });
  }

  /**
   * Gives the class to these cells, and takes it from the others.
   * @param {string} kind
   * @param {number[][]} places
   */
  mark(kind, places) {
    const marked = new Set(places.map(String));
    this.cells.forEach((cell, place) => cell.classList.toggle(kind, marked.has(place)));
  }

  /**
   * @param {string} title
   * @param {string} detail
   */
  figure(title, detail = "") {
    const caption = el("figcaption", {}, el("b", {}, title), ` ${detail}`);
    return el("figure", {}, caption, el("div", { class: "scroller" }, this.node));
  }
}

/**
 * Figures side by side. Their cells shrink so that this many columns and rows are in view.
 * @param {number} across
 * @param {number} down
 * @param {(Node | string)[]} children
 * @param {number} fewer the columns on a phone, where filters go below the rest
 */
export function figures(across, down, children, fewer = across) {
  const node = el("div", { class: "figures" }, ...children);
  node.style.setProperty("--across", String(across));
  node.style.setProperty("--fewer", String(fewer));
  node.style.setProperty("--down", String(down));
  return el("div", { class: "room" }, node);
}

/**
 * Gives all the figures in `root` cells of one size.
 * @param {HTMLElement} root
 */
export function sizeAlike(root) {
  const styles = Array.from(
    root.querySelectorAll("div.figures"),
    (node) => /** @type {HTMLElement} */ (node).style,
  );
  for (const name of ["--across", "--fewer", "--down"]) {
    const most = Math.max(...styles.map((style) => Number(style.getPropertyValue(name))));
    for (const style of styles) style.setProperty(name, String(most));
  }
}

/**
 * A key to the kinds of cell that `root` has.
 * @param {HTMLElement} root
 */
export function legend(root) {
  const kinds = {
    lit: "the chosen cell and its window",
    reached: "where the blue input lands",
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
  return el("ul", { class: "legend" }, ...items);
}
