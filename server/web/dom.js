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
 */
export function button(label, action) {
  const node = el("button", { type: "button" }, label);
  node.addEventListener("click", action);
  return node;
}

/**
 * Keeps the focus on the element with the same `data-key`.
 * @param {HTMLElement} parent
 * @param {...Node} children
 */
export function replace(parent, ...children) {
  const active = document.activeElement;
  const key = active && parent.contains(active) && active.getAttribute("data-key");
  parent.replaceChildren(...children);
  const twin = key && parent.querySelector(`[data-key="${key}"]`);
  if (twin instanceof HTMLElement) twin.focus();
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
