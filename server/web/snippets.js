// The call as code to paste. Each language's quoting keeps the user's text as text.
import { Pasted, address, credentials, toField } from "./api.js";
import { tabs } from "./controls.js";
import { button, el, head, replace } from "./dom.js";
import { state } from "./state.js";

/**
 * A call whose arguments may be files. `picture` says that it takes one and gives one back.
 * @typedef {{call: import("./api.js").Call, picture?: boolean}} Request
 */

/** @param {string} text */
const forShell = (text) => `'${text.replace(/'/g, "'\\''")}'`;

/** @param {Request} request */
const needsForm = ({ call }) =>
  Object.values(call.args).some((value) => value instanceof File || value instanceof Pasted);

/** @param {Request} request */
const urlOf = ({ call, picture }) => address(call.route) + (picture ? "?format=png" : "");

/**
 * @param {Record<string, unknown>} args
 * @param {(value: unknown, name: string) => string} write
 */
function asLines(args, write = (value) => JSON.stringify(value)) {
  const members = Object.entries(args).map(
    ([name, value]) => `  ${JSON.stringify(name)}: ${write(value, name)}`,
  );
  return `{\n${members.join(",\n")}\n}`;
}

/** @param {unknown} value */
function forPython(value) {
  /** @type {Record<string, string>} */
  const words = { true: "True", false: "False", null: "None" };
  return JSON.stringify(value).replace(
    /"(?:[^"\\]|\\.)*"|true|false|null/g,
    (token) => words[token] || token,
  );
}

/** @param {Request} request */
function curl(request) {
  const { args } = request.call;
  const key = credentials.key ? ' -H "Authorization: Bearer $SAMEPAD_API_KEY"' : "";
  const start = `curl ${forShell(urlOf(request))}${key}`;
  if (!needsForm(request)) return `${start} -d ${forShell(asLines(args))}`;
  const fields = Object.entries(args).map(([name, value]) =>
    value instanceof File
      ? `-F ${forShell(`${name}=@"${value.name.replace(/["\\]/g, "\\$&")}"`)}`
      : `--form-string ${forShell(`${name}=${toField(value)}`)}`,
  );
  return [start, ...fields, ...(request.picture ? ["-o result.png"] : [])].join(" \\\n  ");
}

/**
 * A file or a pasted tensor goes in base64, with the shape and the type that a form has beside it.
 * @param {Record<string, unknown>} args
 * @param {string} name
 */
function pythonArgument(args, name) {
  const { [name]: value, [`${name}.shape`]: shape, [`${name}.dtype`]: dtype } = args;
  if (!(value instanceof File || value instanceof Pasted)) return forPython(value);
  const bytes =
    value instanceof File
      ? `open(${forPython(value.name)}, "rb").read()`
      : `${forPython(value.text)}.encode()`;
  const members = [`"b64": base64.b64encode(${bytes}).decode()`];
  if (shape) members.push(`"shape": ${forPython(String(shape).split(",").map(Number))}`);
  if (dtype) members.push(`"dtype": ${forPython(dtype)}`);
  return `{${members.join(", ")}}`;
}

/** @param {Request} request */
function python(request) {
  const { key } = credentials;
  const modules = [...(needsForm(request) ? ["base64"] : []), "json", ...(key ? ["os"] : [])];
  const headers = key ? ', {"Authorization": "Bearer " + os.environ["SAMEPAD_API_KEY"]}' : "";
  const { args } = request.call;
  const whole = Object.fromEntries(Object.entries(args).filter(([name]) => !name.includes(".")));
  return [
    `import ${modules.join(", ")}, urllib.request`,
    "",
    `call = ${asLines(whole, (_, name) => pythonArgument(args, name))}`,
    `request = urllib.request.Request(${forPython(urlOf(request))}, json.dumps(call).encode()${headers})`,
    request.picture
      ? 'open("result.png", "wb").write(urllib.request.urlopen(request).read())'
      : "print(json.dumps(json.load(urllib.request.urlopen(request))))",
  ].join("\n");
}

/** @param {Record<string, unknown>} args */
function formLines(args) {
  const files = Object.values(args).filter((value) => value instanceof File);
  const lines = Object.entries(args).map(([name, value]) => {
    const part =
      value instanceof File ? `files[${files.indexOf(value)}]` : JSON.stringify(toField(value));
    return `body.append(${JSON.stringify(name)}, ${part});`;
  });
  return [
    'const { files } = document.querySelector("input[type=file]");',
    "const body = new FormData();",
    ...lines,
  ];
}

/** @param {Request} request */
function javascript(request) {
  const { args } = request.call;
  const headers = credentials.key ? ', headers: { Authorization: "Bearer " + key }' : "";
  return [
    ...(needsForm(request) ? formLines(args) : [`const body = JSON.stringify(${asLines(args)});`]),
    `const reply = await fetch(${JSON.stringify(urlOf(request))}, { method: "POST"${headers}, body });`,
    request.picture
      ? "console.log(await createImageBitmap(await reply.blob()));"
      : "console.log(await reply.json());",
  ].join("\n");
}

/** @type {Record<string, (request: Request) => string>} */
const WRITERS = { curl, python, fetch: javascript };

/**
 * @param {string} code
 * @param {string} label of its button, for a screen reader
 */
export function codeBlock(code, label) {
  const block = el("pre", { tabindex: 0 }, code);
  const copy = button(
    "Copy",
    async () => {
      try {
        await navigator.clipboard.writeText(code);
        copy.textContent = "Copied";
      } catch (refused) {
        // Only pages on HTTPS or localhost get the clipboard.
        /** @type {Selection} */ (getSelection()).selectAllChildren(block);
        copy.textContent = "Selected: now copy it";
      }
      setTimeout(() => (copy.textContent = "Copy"), 2000);
    },
    { "aria-label": label, "data-key": label, "aria-live": "polite" },
  );
  return el("div", { class: "code" }, copy, block);
}

/**
 * Fills the holder, and returns the function that shows a request in it.
 * @param {HTMLElement} holder
 */
export function snippetCard(holder) {
  const [languages, code] = [tabs("Language", "language"), el("div")];
  holder.append(head("This call", "", languages.node), code);
  /** @param {Request | undefined} request */
  return (request) => {
    holder.hidden = !request;
    languages.sync();
    const text = request && WRITERS[state.language](request);
    // Replacing an unchanged block would lose a selection in it, or its word that it was copied.
    if (text && text !== code.querySelector("pre")?.textContent)
      replace(code, codeBlock(text, "Copy the call"));
  };
}
