// Calls to the server that served this page.

/**
 * @typedef {object} Axis
 * @property {string} name
 * @property {number} input
 * @property {number} kernel
 * @property {number} stride
 * @property {number} dilation
 * @property {number} effective_kernel
 * @property {number} before
 * @property {number} after
 * @property {number} padded
 * @property {number} output
 * @property {number} dropped
 * @property {number} [overhang]
 *
 * @typedef {{mode: string, fill?: number | string, axes: Axis[]}} Padding
 * @typedef {number | string} Value
 * @typedef {{shape: number[], layout: string, data: Value[]}} Tensor
 * @typedef {{output: Tensor, padding: Padding}} Result
 * @typedef {{index: number[], weight?: Value, weight_index?: number[]}} Tap
 * @typedef {{name: string, arithmetic: string, value: Value}} Stage
 * @typedef {{cause: string, text: string}} Cause
 * @typedef {{route: string, args: Record<string, unknown>}} Call
 *
 * @typedef {object} Explanation
 * @property {string} arithmetic
 * @property {Tap[]} taps
 * @property {Record<string, string[]>} formula
 * @property {{rounding: string, steps: Stage[]}} [requantization]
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

/**
 * For a promise's catch(): makes a refusal of the arguments a value, and lets anything else fail.
 * @param {unknown} error
 */
export function asRefusal(error) {
  if (error instanceof Refusal && [400, 404, 422].includes(error.status)) return error;
  throw error;
}

/** A tensor as text in any format, which a form can hold as it is and JSON cannot. */
export class Pasted {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** Held in memory alone. */
export const credentials = { key: "" };

/** @returns {Record<string, string>} */
export function authorization() {
  return credentials.key ? { Authorization: `Bearer ${credentials.key}` } : {};
}

/**
 * It is relative to the page, so that a proxy may serve both under any path.
 * @param {string} route
 */
export function address(route) {
  return new URL(`v1/${route}`, document.baseURI).href;
}

/**
 * A reply that is not JSON comes from a proxy.
 * @param {Response} reply
 */
async function refusalOf(reply) {
  const advice = reply.status === 413 ? ": the upload is larger than it allows" : "";
  const ofProxy = { error: `a proxy before the server answered ${reply.status}${advice}` };
  const { error, field } = await reply.json().catch(() => ofProxy);
  return new Refusal(error, reply.status, field || "");
}

/**
 * @param {string} route
 * @param {BodyInit} [body]
 */
export async function send(route, body) {
  const options = { method: body ? "POST" : "GET", headers: authorization(), body };
  const reply = await fetch(address(route), options).catch((cause) =>
    Promise.reject(new Refusal(`the server was not reached: ${cause.message}`, 0)),
  );
  if (reply.ok) return reply;
  throw await refusalOf(reply);
}

/**
 * @param {Call} call
 * @param {string} suffix such as "/explain"
 * @param {Record<string, unknown>} more arguments
 */
export async function post(call, suffix = "", more = {}) {
  return (await send(call.route + suffix, JSON.stringify({ ...call.args, ...more }))).json();
}

/**
 * Sends the call as a form, so that its arguments may be files.
 * @param {Call} call
 */
export async function postForm({ route, args }) {
  const form = new FormData();
  for (const [name, value] of Object.entries(args))
    form.append(name, value instanceof Blob ? value : toField(value));
  return (await send(route, form)).json();
}

/** @param {Record<string, unknown>} args */
export function toQuery(args) {
  const texts = Object.entries(args).map(([name, value]) => [name, toField(value)]);
  return new URLSearchParams(texts).toString();
}

/** @param {unknown} value */
export function toField(value) {
  if (value instanceof Pasted) return value.text;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * Returns a function that repeats `ask` only when it is given other things than the last time.
 * @template {unknown[]} Things
 * @template Answer
 * @param {(...things: Things) => Promise<Answer>} ask
 */
export function remembered(ask) {
  /** @type {{things: Things, answer: Answer} | undefined} */
  let last;
  /** @param {Things} things */
  return async (...things) => {
    if (!last || last.things.some((thing, i) => thing !== things[i]))
      last = { things, answer: await ask(...things) };
    return last.answer;
  };
}
