// What the page shows. It lives in the URL's fragment, so that a link can share it.
import { readNumber } from "./numbers.js";
import { DEFAULTS, WORDS, fitsRange } from "./settings.js";

/** @typedef {import("./settings.js").State} State */
/** @typedef {"input" | "filter" | "bias" | "scales"} EditKey */

/** @type {State} */
export const state = { ...DEFAULTS };

/** @type {(() => void)[]} */
export const listeners = [];

/**
 * What the last change was, and what the page has to say about it. Neither is in the URL.
 * @type {{changes: Partial<State>, note: string}}
 */
export const latest = { changes: {}, note: "" };

/** After a change to one of these, the grid is no longer the layer of its line of code. */
const LAYER_SETTINGS = [
  ...["op", "dialect", "mode", "pads", "ceil", "kernel", "stride", "dilation", "extra", "fill"],
  ...["channels", "groups", "biased", "activation", "numbers"],
];

/**
 * @param {keyof State} name
 * @param {string} text
 */
function parse(name, text) {
  const usual = DEFAULTS[name];
  if (typeof usual === "boolean") return text === "true";
  if (typeof usual === "string")
    return !WORDS[name] || Object.keys(WORDS[name]).includes(text) ? text : usual;
  const numbers = text.split(",").map(Number);
  return fitsRange(/** @type {import("./settings.js").RangeKey} */ (name), numbers)
    ? numbers
    : usual;
}

function announce() {
  for (const listener of listeners) listener();
}

/** Some words are known only from the server's catalog, so this must follow its arrival. */
export function readFragment() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  for (const name of /** @type {(keyof State)[]} */ (Object.keys(DEFAULTS))) {
    const text = fragment.get(name);
    Object.assign(state, { [name]: text ? parse(name, text) : DEFAULTS[name] });
  }
  state.input = withPlaces(state.input, "0.", state.size[1]);
  state.filter = withPlaces(state.filter, "0.0.", state.kernel[1]);
  Object.assign(latest, { changes: {}, note: "" });
  announce();
}

/**
 * A link may list all the cells of one channel, row by row, without their places.
 * @param {string} cells
 * @param {string} channel the start of each place
 * @param {number} columns
 */
function withPlaces(cells, channel, columns) {
  if (!cells || cells.includes(":")) return cells;
  const place = (/** @type {number} */ i) => `${channel}${Math.floor(i / columns)}.${i % columns}`;
  return cells
    .split(",")
    .map((text, i) => `${place(i)}:${text}`)
    .join(",");
}

let pendingWrite = 0;

function writeFragment() {
  const changed = Object.entries(state).filter(
    ([name, value]) => String(value) !== String(DEFAULTS[/** @type {keyof State} */ (name)]),
  );
  const pairs = changed.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  history.replaceState(
    null,
    "",
    `#${pairs.join("&").replace(/%(2C|3A|3B|2F)/g, decodeURIComponent)}`,
  );
}

/**
 * @param {Partial<State>} changes
 * @param {string} note what the page changed on its own, and why
 */
export function update(changes, note = "") {
  if (changes.pattern) state.input = "";
  if (changes.op) state.filter = "";
  if (Object.keys(changes).some((name) => LAYER_SETTINGS.includes(name))) state.line = "";
  Object.assign(state, changes);
  Object.assign(latest, { changes, note });
  clearTimeout(pendingWrite); // Safari refuses more than a few writes a second
  pendingWrite = setTimeout(writeFragment, 150);
  announce();
}

/**
 * @param {Partial<State>} preset
 * @param {string} note
 */
export function reset(preset, note = "") {
  update({ ...DEFAULTS, view: state.view, language: state.language, ...preset }, note);
}

/**
 * The numbers that were typed over the defaults, as text, by their places.
 * @param {EditKey} key
 * @returns {Record<string, string>}
 */
export function editsOf(key) {
  const pairs = state[key].split(",").map((pair) => pair.split(":"));
  return Object.fromEntries(pairs.filter(([, text = ""]) => !isNaN(readNumber(text))));
}

/**
 * @param {EditKey} key
 * @param {Record<string, string>} texts by their places
 * @param {Partial<State>} more changes
 */
export function edit(key, texts, more = {}) {
  const all = Object.entries({ ...editsOf(key), ...texts });
  const pairs = all.map(([place, text]) => `${place}:${text.replace(/,/g, ".")}`);
  update({ [key]: pairs.join(","), ...more });
}
