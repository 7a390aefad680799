// Strings become text nodes here, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(label, action, attributes = {}) {
  const node = el("button", { type: "button", "data-key": label, ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

/**
 * @param {string} title
 * @param {...(Node | string)} children
 */
export function card(title, ...children) {
  return el("section", { class: "card" }, el("h2", {}, title), ...children);
}

/**
 * A title, a quiet remark beside it, and actions at the far end.
 * @param {Node | string} title
 * @param {Node | string} remark
 * @param {...(Node | string)} actions
 */
export function head(title, remark, ...actions) {
  const end = el("div", { class: "actions" }, ...actions);
  return el("div", { class: "head" }, el("h2", {}, title), hint(remark), end);
}

/** @param {...(Node | string)} children */
export function hint(...children) {
  return el("p", { class: "hint" }, ...children);
}

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
export function table(headings, rows) {
  const top = el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)));
  const body = rows.map((cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell))));
  return el("table", {}, el("thead", {}, top), el("tbody", {}, ...body));
}

/**
 * @param {boolean} agrees
 * @param {string} headline
 * @param {...(Node | string)} reasons
 */
export function verdict(agrees, headline, ...reasons) {
  const attributes = { class: `card verdict ${agrees ? "agrees" : "disagrees"}`, role: "status" };
  return el("section", attributes, el("b", {}, headline), ...reasons);
}

/** While `active`, a field that loses the focus has not been left by its user. */
export const replacing = { active: false };

/**
 * Replaces the children. The focus moves to the new element with the same `data-key`, and so does
 * whatever is being typed.
 * @param {HTMLElement} parent
 * @param {...(Node | string)} children
 */
export function replace(parent, ...children) {
  const old = document.activeElement;
  const key = old && parent.contains(old) && old.getAttribute("data-key");
  replacing.active = true;
  parent.replaceChildren(...children);
  const twin = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  if (twin instanceof HTMLInputElement && old instanceof HTMLInputElement && old.dataset.typed) {
    twin.value = old.value;
    twin.dataset.typed = old.dataset.typed;
    twin.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
  replacing.active = false;
}

/** @type {Record<string, [number, number]>} */
export const ARROWS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/**
 * Returns a function that takes a turn, and itself returns whether that turn is still the last.
 */
export function turns() {
  let last = 0;
  return () => {
    const own = ++last;
    return () => own === last;
  };
}
