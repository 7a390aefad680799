// Fields that show and change the state, each with a place for the server's objection.
import { roleOf } from "./catalog.js";
import { el } from "./dom.js";
import { RANGES, WORDS, state, update } from "./state.js";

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
    .querySelectorAll("input, select")
    .forEach((input) => input.setAttribute("aria-describedby", error.id));
  const sync = () => {
    node.hidden = !shown();
    show();
  };
  return { node, sync, blames, error };
}

/**
 * @param {string} label
 * @param {import("./state.js").WordKey} key
 * @param {Options & {offered?: () => string[], current?: () => string}} options
 */
export function choice(label, key, options = {}) {
  const select = el("select", { "aria-label": label });
  const { offered = () => Object.keys(WORDS[key]), current = () => state[key] } = options;
  select.addEventListener("change", () => update({ [key]: select.value }));
  const show = () => {
    if (String(offered()) !== String(Array.from(select.options, (option) => option.value)))
      select.replaceChildren(
        ...offered().map((value) => el("option", { value }, WORDS[key][value])),
      );
    select.value = current();
  };
  return field([el("label", { class: "row" }, el("span", {}, label), select)], show, options);
}

/**
 * One slider for each of `parts`, which name the setting's numbers from `first` on.
 * @param {string} label
 * @param {import("./state.js").RangeKey} key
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
      max,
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
      shown.textContent = input.value = String(state[key][first + i]);
    });
  const tracks = pairs.map(({ input, shown }) => el("span", { class: "slider" }, input, shown));
  return field([el("div", { class: "row" }, el("span", {}, label), ...tracks)], show, options);
}

/**
 * @param {string} label
 * @param {import("./state.js").FlagKey} key
 * @param {Options} options
 */
export function toggle(label, key, options = {}) {
  const input = el("input", { type: "checkbox" });
  input.addEventListener("change", () => update({ [key]: input.checked }));
  const show = () => {
    input.checked = state[key];
  };
  return field([el("label", { class: "row" }, el("span", {}, label), input)], show, options);
}

/**
 * @param {string} title
 * @param {Control[]} controls
 */
export function group(title, controls) {
  return el("section", { class: "card" }, el("h2", {}, title), ...controls.map(({ node }) => node));
}

/**
 * Shows the error beside its field. Returns false if none of these is to blame.
 * @param {Control[]} controls
 * @param {import("./api.js").Refusal} refusal
 */
export function blame(controls, refusal) {
  const role = roleOf(refusal.field.split(".").pop() || "");
  const culprit = controls.find(({ blames, node }) => blames.includes(role) && !node.hidden);
  if (culprit) culprit.error.textContent = refusal.message;
  return Boolean(culprit);
}
