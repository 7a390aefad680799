// The API as a page to read and to try, made from openapi.json.
import { authorization, credentials } from "./api.js";
import { byId, card, el, hint } from "./dom.js";
import { sentence } from "./numbers.js";
import { Schemas } from "./schema.js";

/** @typedef {import("./schema.js").Schema} Schema */

const LONGEST_SHOWN = 20000; // characters of a reply

/** @type {[string, RegExp][]} A route goes under the first heading that fits its path. */
const SECTIONS = [
  ["One op", /^\/v1\/(\{op\}|ops|layer)/],
  ["Pipelines and models", /^\/v1\//],
  ["The Open Inference Protocol", /^\/v2/],
  ["Running the server", /./],
];

/**
 * Indents objects, and keeps each list of numbers on one line.
 * @param {unknown} value
 */
function pretty(value) {
  return JSON.stringify(value, null, 2).replace(/\[[-+\d\s.,e[\]]*\]/g, (list) =>
    list.replace(/\s+/g, "").replace(/,/g, ", "),
  );
}

/** @param {Response} reply */
async function bodyOf(reply) {
  const type = reply.headers.get("Content-Type") || "";
  if (!/^(text\/|application\/json)/.test(type)) {
    const blob = await reply.blob();
    return el(
      "a",
      { href: URL.createObjectURL(blob), download: "reply" },
      `Save the ${blob.size} bytes of ${type}`,
    );
  }
  const text = type.includes("json") ? pretty(await reply.json()) : await reply.text();
  return el(
    "pre",
    { tabindex: 0 },
    text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}...` : text,
  );
}

/**
 * @param {string} method
 * @param {string} path relative to the server's root
 * @param {string} body
 */
async function answerTo(method, path, body) {
  try {
    const options = { method, headers: authorization(), body: method === "GET" ? undefined : body };
    const reply = await fetch(new URL(`.${path}`, document.baseURI).href, options);
    if (reply.status === 401) {
      byId("key-field").hidden = false;
      byId("key").focus();
    }
    return [
      el("p", { class: `chip ${reply.ok ? "agrees" : "disagrees"}` }, `Status ${reply.status}`),
      await bodyOf(reply),
    ];
  } catch (error) {
    return [
      el(
        "p",
        { class: "error" },
        `The server was not reached: ${/** @type {Error} */ (error).message}`,
      ),
    ];
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Schema[]} parameters
 * @param {unknown} example
 */
function trial(method, path, parameters, example) {
  const inputs = parameters
    .filter((parameter) => parameter.in === "path")
    .map(({ name, schema, example: value = "" }) => {
      const options = (schema.enum || []).map((/** @type {string} */ word) =>
        el("option", {}, word),
      );
      const input = options.length ? el("select", { name }, ...options) : el("input", { name });
      input.value = value;
      return input;
    });
  const text = example ? pretty(example) : "";
  const body = el(
    "textarea",
    { rows: Math.min(text.split("\n").length, 14), spellcheck: "false", "aria-label": "Body" },
    text,
  );
  const answer = el("div", { class: "answer", "aria-live": "polite" });
  const labels = inputs.map((input) => el("label", {}, `${input.name} `, input));
  const actions = el(
    "div",
    { class: "actions" },
    ...labels,
    el("button", { class: "primary" }, "Send"),
  );
  const form = el("form", { class: "stack" }, example ? body : "", actions, answer);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const filled = inputs.reduce(
      (url, { name, value }) => url.replace(`{${name}}`, encodeURIComponent(value)),
      path,
    );
    answer.replaceChildren(...(await answerTo(method, filled, body.value)));
  });
  return form;
}

/**
 * @param {string} title
 * @param {HTMLElement | string} content
 */
function folded(title, content) {
  return content && el("details", {}, el("summary", {}, title), content);
}

/**
 * @param {Schemas} schemas
 * @param {string} method
 * @param {string} path
 * @param {Schema} operation
 */
function contentsOf(
  schemas,
  method,
  path,
  { description = "", parameters = [], requestBody = {}, responses },
) {
  const request = requestBody.content?.["application/json"] || { schema: {} };
  const { content = {} } = schemas.resolve(responses["200"]);
  const refusals = Object.entries(responses).filter(([status]) => status !== "200");
  const reasons = refusals.map(([status, response]) =>
    el("p", {}, el("code", {}, status), " ", schemas.resolve(response).description),
  );
  const resolved = parameters.map((/** @type {Schema} */ parameter) => schemas.resolve(parameter));
  const reply = el(
    "div",
    {},
    hint(`It may be ${Object.keys(content).join(", ")}.`),
    schemas.table(content["application/json"]?.schema || {}),
  );
  return el(
    "div",
    { class: "stack" },
    hint(`${description} ${requestBody.description || ""}`),
    trial(method, path, resolved, request.example),
    folded("Arguments", schemas.table(request.schema)),
    folded("Reply", reply),
    folded("Errors", reasons.length ? el("div", {}, ...reasons) : ""),
  );
}

/**
 * @param {Schemas} schemas
 * @param {string} method
 * @param {string} path
 * @param {Schema} operation
 */
function route(schemas, method, path, operation) {
  const summary = el(
    "summary",
    {},
    el("span", { class: "chip" }, method),
    el("code", {}, path),
    el("span", { class: "hint" }, operation.summary),
  );
  const node = el("details", { class: "route", id: operation.operationId }, summary);
  node.addEventListener("toggle", () => node.append(contentsOf(schemas, method, path, operation)), {
    once: true,
  });
  return node;
}

async function show() {
  const api = await (await fetch("openapi.json")).json();
  const schemas = new Schemas(api);
  byId("about").textContent =
    `${sentence(api.info.description)} This is version ${api.info.version}.`;
  for (const section of SECTIONS) {
    const paths = Object.keys(api.paths).filter(
      (path) => SECTIONS.find(([, pattern]) => pattern.test(path)) === section,
    );
    const routes = paths.flatMap((path) =>
      Object.entries(api.paths[path]).map(([method, operation]) =>
        route(schemas, method.toUpperCase(), path, operation),
      ),
    );
    byId("docs").append(card(section[0], el("div", {}, ...routes)));
  }
  const linked = document.getElementById(location.hash.slice(1));
  (linked || document.querySelector(".route"))?.setAttribute("open", "");
  linked?.scrollIntoView();
}

byId("key").addEventListener("input", ({ target }) => {
  credentials.key = /** @type {HTMLInputElement} */ (target).value.trim();
});
show().catch(
  (error) => (byId("about").textContent = `openapi.json could not be read: ${error.message}`),
);
