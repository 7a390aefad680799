// Fields that show and change the state, each with a place for the server's objection.
import { roleOf } from "./catalog.js";
import { button, el } from "./dom.js";
import { RANGES, WORDS } from "./settings.js";
import { state, update } from "./state.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} node
 * @property {() => void} sync
 * @property {string[]} blames the roles of the arguments whose errors belong here
 * @property {HTMLElement} error
 *
 * @typedef {{blames?: string[], shown?: () => unknown}} Options
 */

let fieldCount = 0;

/**
 * @param {HTMLElement[]} parts
 * @param {() => void} show
 * @param {Options} options
 * @returns {Control}
 */
export function field(parts, show, { blames = [], shown = () => true } = {}) {
  const error = el("p", { class: "error", role: "alert", id: `error-${++fieldCount}` });
  const node = el("div", { class: "field" }, ...parts, error);
  node
    .querySelectorAll("input, select, textarea")
    .forEach((input) => input.setAttribute("aria-describedby", error.id));
  const sync = () => {
    node.hidden = !shown();
    show();
  };
  return { node, sync, blames, error };
}

/**
 * @param {string} label
 * @param {HTMLElement} input
 */
export function row(label, input) {
  return el("label", { class: "row" }, el("span", {}, label), input);
}

/**
 * @typedef {object} Choices
 * @property {() => string[]} [offered] beside the current word, which a link may have chosen
 * @property {() => string} [current]
 * @property {(word: string) => void} [choose]
 */

/**
 * @param {string} label
 * @param {import("./settings.js").WordKey} key
 * @param {Options & Choices} options
 */
export function choice(label, key, options = {}) {
  const select = el("select", { "aria-label": label });
  const { offered = () => Object.keys(WORDS[key]), current = () => state[key] } = options;
  const { choose = (word) => update({ [key]: word }) } = options;
  select.addEventListener("change", () => choose(select.value));
  const show = () => {
    const words = [...new Set([...offered(), current()])];
    if (String(words) !== String(Array.from(select.options, (option) => option.value)))
      select.replaceChildren(...words.map((value) => el("option", { value }, WORDS[key][value])));
    select.value = current();
  };
  return field([row(label, select)], show, options);
}

/**
 * One slider for each of `parts`, which name the setting's numbers from `first` on.
 * @param {string} label
 * @param {import("./settings.js").RangeKey} key
 * @param {string[]} parts
 * @param {Options & {first?: number, step?: number}} options
 */
export function sliders(label, key, parts, options = {}) {
  const { first = 0, step = 1 } = options;
  const [min, max] = RANGES[key];
  const pairs = parts.map((part, i) => {
    const input = el("input", {
      type: "range",
      min,
      step,
      "aria-label": `${label} ${part}`.trim(),
    });
    input.addEventListener("input", () =>
      update({ [key]: state[key].map((n, at) => (at === first + i ? input.valueAsNumber : n)) }),
    );
    return { input, shown: el("b", { "aria-hidden": "true" }) };
  });
  const show = () =>
    pairs.forEach(({ input, shown }, i) => {
      input.max = String(Math.max(max, state[key][first + i]));
      shown.textContent = input.value = String(state[key][first + i]);
    });
  const tracks = pairs.map(({ input, shown }) => el("span", { class: "slider" }, input, shown));
  return field([el("div", { class: "row" }, el("span", {}, label), ...tracks)], show, options);
}

/**
 * @param {string} label
 * @param {import("./settings.js").FlagKey} key
 * @param {Options} options
 */
export function toggle(label, key, options = {}) {
  const input = el("input", { type: "checkbox" });
  input.addEventListener("change", () => update({ [key]: input.checked }));
  const show = () => {
    input.checked = state[key];
  };
  return field([row(label, input)], show, options);
}

/**
 * One button for each word of a setting, with the current one pressed.
 * @param {string} label
 * @param {import("./settings.js").WordKey} key
 */
export function tabs(label, key) {
  const words = Object.entries(WORDS[key]);
  const buttons = words.map(([word, title]) => button(title, () => update({ [key]: word })));
  const sync = () =>
    buttons.forEach((tab, i) =>
      tab.setAttribute("aria-pressed", String(words[i][0] === state[key])),
    );
  return {
    node: el("div", { class: "tabs", role: "group", "aria-label": label }, ...buttons),
    sync,
  };
}

/**
 * A button that opens the browser's dialog for files.
 * @param {string} label
 * @param {string} name of the input, for a screen reader
 * @param {(files: File[]) => void} take
 * @param {Record<string, string>} attributes of the input
 */
export function filePicker(label, name, take, attributes = {}) {
  const input = el("input", { type: "file", "aria-label": name, ...attributes });
  input.addEventListener("change", () => {
    const files = Array.from(input.files || []);
    input.value = ""; // so that the same file can be chosen again, after it has changed
    if (files.length > 0) take(files);
  });
  return el("label", { class: "picker" }, label, input);
}

/**
 * @param {string} title
 * @param {Control[]} controls
 */
export function group(title, controls) {
  const nodes = controls.map(({ node }) => node);
  return el("section", { class: "group", "aria-label": title }, el("h2", {}, title), ...nodes);
}

/**
 * Shows the error beside its field. Returns false if none of these is to blame.
 * @param {Control[]} controls
 * @param {import("./api.js").Refusal} refusal
 */
export function blame(controls, refusal) {
  const role = roleOf(refusal.field.replace(/^steps\[\d+\]\./, "").split(".")[0]);
  const culprit = controls.find(({ blames, node }) => blames.includes(role) && !node.hidden);
  if (culprit) culprit.error.textContent = refusal.message;
  return Boolean(culprit);
}
