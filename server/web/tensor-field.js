// A field that takes a tensor as pasted text or as a file. The server reads either.
import { Pasted } from "./api.js";
import { field, filePicker } from "./controls.js";
import { button, el } from "./dom.js";
import { update } from "./state.js";

const PAUSE_MS = 300;

/**
 * Renders once the typing has paused.
 * @template {HTMLElement} Input
 * @param {Input} input
 */
export function live(input) {
  let timer = 0;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => update({}), PAUSE_MS);
  });
  return input;
}

/**
 * Turns what NumPy or PyTorch prints into JSON, and leaves any other text alone.
 * @param {string} text
 */
function withoutPrinting(text) {
  if (!/^[\w.]*\(?\s*\[/.test(text)) return text;
  const [list] = /** @type {string[]} */ (text.match(/^[^=]*\]/s) || [text]);
  return list
    .slice(list.indexOf("["))
    .replace(/(\d)\.(?!\d)/g, "$1.0")
    .replace(/([\w\]])\s+(?=[-+\w[])/g, "$1, ")
    .replace(/\bnan\b/g, '"NaN"')
    .replace(/(-?)\binf\b/g, '"$1Infinity"');
}

/**
 * @param {string} label
 * @param {string} name of the argument
 * @param {number} rows
 */
export function tensorField(label, name, rows) {
  const placeholder = "Paste numbers, or drop a file";
  const area = live(
    el("textarea", { rows, placeholder, spellcheck: "false", wrap: "off", "aria-label": label }),
  );
  const [shape, dtype] = ["shape", "dtype"].map((member) =>
    live(
      el("input", {
        placeholder: member,
        spellcheck: "false",
        "aria-label": `${label}: ${member}`,
      }),
    ),
  );
  /** @type {File | undefined} */
  let file;

  /** @param {File | string} given */
  function set(given) {
    file = given instanceof File ? given : undefined;
    area.value = given instanceof File ? "" : given;
    shape.value = dtype.value = "";
  }

  /** @param {File | string} given */
  function change(given) {
    set(given);
    update({});
  }

  const fileName = el("span");
  const remove = button("Remove", () => change(""), {
    "aria-label": `Remove the file for ${label}`,
  });
  const chosen = el("div", { class: "file" }, fileName, remove);
  const picker = filePicker("File...", `${label}: file`, ([first]) => change(first));
  const top = el("div", { class: "tensor" }, el("span", {}, label), shape, dtype, picker);
  const show = () => {
    fileName.textContent = file ? file.name : "";
    area.hidden = Boolean(file);
    chosen.hidden = !file;
  };

  /** The fields of a form, or none if this one is empty. */
  function fields() {
    const text = area.value.trim();
    const value = file || (text && new Pasted(withoutPrinting(text)));
    const given = [
      [name, value],
      [
        `${name}.shape`,
        shape.value
          .replace(/[()[\]]/g, "")
          .trim()
          .split(/[\s,x×]+/)
          .join(","),
      ],
      [`${name}.dtype`, dtype.value.trim()],
    ];
    return value ? Object.fromEntries(given.filter(([, each]) => each)) : {};
  }

  return { ...field([top, area, chosen], show, { blames: [name] }), name, set, fields };
}
