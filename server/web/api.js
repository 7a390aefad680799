// Calls to the server that served this page.

/**
 * @typedef {object} Axis
 * @property {string} name
 * @property {number} input
 * @property {number} before
 * @property {number} after
 * @property {number} padded
 * @property {number} output
 * @property {number} dropped
 * @property {number} [overhang]
 *
 * @typedef {{mode: string, fill?: number | string, axes: Axis[]}} Padding
 * @typedef {number | string} Value
 * @typedef {{output: {shape: number[], data: Value[]}, padding: Padding}} Result
 * @typedef {{index: number[], weight_index?: number[]}} Tap
 * @typedef {{arithmetic: string, taps: Tap[], formula: Record<string, string[]>}} Explanation
 * @typedef {{route: string, args: Record<string, unknown>}} Call
 */

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server was not reached
   * @param {string} field
   */
  constructor(message, status, field = "") {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** Held in memory alone. */
export const credentials = { key: "" };

/** @param {string} route */
export function address(route) {
  return new URL(`v1/${route}`, document.baseURI).href;
}

/**
 * @param {string} route
 * @param {BodyInit} [body]
 */
export async function send(route, body) {
  /** @type {Record<string, string>} */
  const headers = credentials.key ? { Authorization: `Bearer ${credentials.key}` } : {};
  const reply = await fetch(address(route), { method: body ? "POST" : "GET", headers, body }).catch(
    (cause) => Promise.reject(new Refusal(`The server was not reached: ${cause.message}`, 0)),
  );
  if (reply.ok) return reply;
  const { error, field } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw new Refusal(error, reply.status, field);
}

/**
 * @param {Call} call
 * @param {string} suffix such as "/explain"
 * @param {Record<string, unknown>} more arguments
 */
export async function post(call, suffix = "", more = {}) {
  return (await send(call.route + suffix, JSON.stringify({ ...call.args, ...more }))).json();
}

/** @param {Record<string, unknown>} args */
export function toQuery(args) {
  const texts = Object.entries(args).map(([name, value]) => [name, toField(value)]);
  return new URLSearchParams(texts).toString();
}

/** @param {unknown} value */
export function toField(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
