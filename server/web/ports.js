// A call as each of the other frameworks would have it.
import { Refusal, asRefusal, post } from "./api.js";
import { card, el, hint } from "./dom.js";
import { sentence } from "./numbers.js";
import { WORDS } from "./settings.js";
import { codeBlock } from "./snippets.js";

/**
 * @typedef {object} Port
 * @property {string | null} code
 * @property {string | null} [layer]
 * @property {{text: string} | null} holds_for
 * @property {string} [note]
 */

/** @param {Port} port */
function termsOf({ holds_for: holdsFor, note = "" }) {
  if (!holdsFor) return hint(`There is no translation: ${note}.`);
  return hint(`Holds for ${holdsFor.text}. ${note}`);
}

/**
 * The port to one framework, as a function.
 * @param {import("./api.js").Call} call
 * @param {string} to
 */
export async function portCard(call, to) {
  /** @type {Port} */
  const port = (await post(call, "/translate", { to }))[to];
  const title = `The ${WORDS.dialect[String(call.args.dialect)]} call, in ${WORDS.dialect[to]}`;
  const node = card(title, termsOf(port), port.code ? codeBlock(port.code, "Copy code") : "");
  node.id = "translation";
  return node;
}

/**
 * @param {string} dialect
 * @param {Port} port
 */
function portRow(dialect, port) {
  const title = WORDS.dialect[dialect];
  const whole = port.code && codeBlock(port.code, `Copy the ${title} code`);
  const folded = whole ? el("details", {}, el("summary", {}, "As a function"), whole) : "";
  const code = port.layer ? codeBlock(port.layer, `Copy the ${title} layer`) : folded;
  return el("div", { class: "port" }, el("h3", {}, title), el("div", {}, code, termsOf(port)));
}

/**
 * The ports to every other framework, each as one line where there is one.
 * @param {import("./api.js").Call} call
 * @param {string} own dialect
 */
export async function portsCard(call, own) {
  const reply = await post(call, "/translate").catch(asRefusal);
  const others = Object.keys(WORDS.dialect).filter((name) => name !== own && reply[name]);
  const rows = reply instanceof Refusal ? [hint(sentence(reply.message))] : [];
  const node = card("In other frameworks", ...rows, ...others.map((to) => portRow(to, reply[to])));
  node.id = "ports";
  return node;
}
