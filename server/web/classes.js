// A photograph beside the classes that a model ranks highest.
import { el, head } from "./dom.js";

/** @typedef {{index: number, label?: string, score: number}} Guess */

/**
 * @param {File} photo
 * @param {Guess[]} guesses
 */
export function topCard(photo, guesses) {
  const image = el("img", { src: URL.createObjectURL(photo), alt: photo.name });
  image.addEventListener("load", () => URL.revokeObjectURL(image.src));
  const items = guesses.map(({ index, label, score }) =>
    el(
      "li",
      {},
      el("span", {}, label || `class ${index}`),
      el("meter", {
        value: score,
        min: Math.min(0, guesses[guesses.length - 1].score),
        max: guesses[0].score,
      }),
      el("span", { class: "hint" }, Number(score).toPrecision(3)),
    ),
  );
  const list = el("ol", { "aria-label": "Top classes" }, ...items);
  return el(
    "section",
    { class: "card" },
    head("Top classes", photo.name),
    el("div", { class: "guesses" }, image, list),
  );
}
