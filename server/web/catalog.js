// What the server says about its ops and each framework's arguments, from /v1/ops.
import { send } from "./api.js";
import { DIALECTS, ROUNDINGS } from "./settings.js";

/**
 * @typedef {object} Argument
 * @property {string} name
 * @property {string[]} aliases
 * @property {string} role what it is for, under one name for all frameworks
 * @property {string[]} ops
 * @property {string} kind of value
 * @property {{word: string, mode?: string, ops?: string[]}[]} words
 * @property {unknown} [default]
 */

export const catalog = {
  default_dialect: "",
  ops: /** @type {Record<string, {family: string, rank: number}>} */ ({}),
  dialects: /** @type {Record<string, Record<string, string[]>>} */ ({}),
  common_arguments: /** @type {Argument[]} */ ([]),
  frameworks: /** @type {Record<string, {title: string, arguments: Argument[]}>} */ ({}),
};

/** Fetches the catalog unless it is here already, and returns whether it did. */
export async function loadCatalog() {
  if (catalog.default_dialect) return false;
  Object.assign(catalog, await (await send("ops")).json());
  for (const [name, framework] of Object.entries(catalog.frameworks)) {
    DIALECTS[name] = framework.title;
    const rules = framework.arguments.filter(({ role }) => role === "rounding");
    for (const { word } of rules.flatMap(({ words }) => words))
      if (word !== "none") ROUNDINGS[word] = word;
  }
  return true;
}

/**
 * @param {string} dialect
 * @param {string} op
 */
export function hasOp(dialect, op) {
  return op in (catalog.dialects[dialect] || {});
}

/**
 * @param {string} dialect
 * @param {string} op
 */
function argumentsOf(dialect, op) {
  const own = dialect in catalog.frameworks ? catalog.frameworks[dialect].arguments : [];
  return [...own, ...catalog.common_arguments].filter(({ ops }) => ops.includes(op));
}

/**
 * The op's argument with that role in the dialect, if it has one.
 * @param {string} dialect
 * @param {string} op
 * @param {string} role
 */
export function argumentFor(dialect, op, role) {
  return argumentsOf(dialect, op).find((argument) => argument.role === role);
}

/**
 * The arguments of a call, by their roles.
 * @param {string} dialect
 * @param {string} op
 * @param {Record<string, unknown>} args
 * @returns {Record<string, any>}
 */
export function byRole(dialect, op, args) {
  const known = argumentsOf(dialect, op);
  /** @param {string} name */
  const roleIn = (name) => known.find((a) => a.name === name || a.aliases.includes(name))?.role;
  return Object.fromEntries(Object.entries(args).map(([name, v]) => [roleIn(name) || name, v]));
}

/**
 * The role of the argument that some framework calls `name`, or the name itself if none does.
 * @param {string} name
 */
export function roleOf(name) {
  const own = Object.values(catalog.frameworks).flatMap((framework) => framework.arguments);
  const found = [...own, ...catalog.common_arguments].find((argument) => argument.name === name);
  return found ? found.role : name;
}

/**
 * The arguments that ask for a way to pad by its word, or undefined if the dialect has no such word
 * for the op. A word that is the default is left out if it only says that amounts follow.
 * @param {string} dialect
 * @param {string} op
 * @param {string} mode as replies name it
 */
export function modeArguments(dialect, op, mode) {
  for (const argument of argumentsOf(dialect, op)) {
    const found = argument.words.find((w) => w.mode === mode && (!w.ops || w.ops.includes(op)));
    if (!found) continue;
    const isImplied = mode === "explicit" && found.word === argument.default;
    return isImplied ? {} : { [argument.name]: found.word };
  }
  return undefined;
}
