// The call as code to paste. Its arguments are known words and numbers, so they need no escaping.
import { address, credentials, toField, toQuery } from "./api.js";
import { button, el, replace } from "./dom.js";
import { LANGUAGES, state, update } from "./state.js";

/** @typedef {{call: import("./api.js").Call, takesPicture?: boolean}} Request */

/** @param {Record<string, unknown>} args */
function asLines(args) {
  const members = Object.entries(args).map(
    ([name, value]) => `  "${name}": ${JSON.stringify(value)}`,
  );
  return `{\n${members.join(",\n")}\n}`;
}

/** @param {Request} request */
function curl({ call, takesPicture }) {
  const key = credentials.key ? ' -H "Authorization: Bearer $SAMEPAD_API_KEY"' : "";
  const start = `curl '${address(call.route).replace(/'/g, "%27")}`;
  if (!takesPicture) return `${start}'${key} -d '${asLines(call.args)}'`;
  const fields = Object.entries(call.args).map(
    ([name, value]) => `  -F '${name}=${toField(value)}' \\\n`,
  );
  return `${start}?format=png'${key} -F input=@photo.jpg \\\n${fields.join("")}  -o result.png`;
}

/** @param {Request} request */
function pictureAddress({ call }) {
  return `${address(call.route)}?${toQuery({ ...call.args, format: "png" })}`;
}

/** @param {Request} request */
function python(request) {
  const { call, takesPicture } = request;
  const modules = [
    ...(takesPicture ? [] : ["json"]),
    ...(credentials.key ? ["os"] : []),
    "urllib.request",
  ];
  const headers = credentials.key
    ? ', {"Authorization": "Bearer " + os.environ["SAMEPAD_API_KEY"]}'
    : "";
  const lines = takesPicture
    ? [
        `url = "${pictureAddress(request)}"`,
        `request = urllib.request.Request(url, open("photo.jpg", "rb").read()${headers})`,
        'open("result.png", "wb").write(urllib.request.urlopen(request).read())',
      ]
    : [
        `call = ${asLines(call.args).replace(/\btrue\b/g, "True")}`,
        `request = urllib.request.Request("${address(call.route)}", json.dumps(call).encode()${headers})`,
        "print(json.dumps(json.load(urllib.request.urlopen(request))))",
      ];
  return [`import ${modules.join(", ")}`, "", ...lines].join("\n");
}

/** @param {Request} request */
function javascript(request) {
  const { call, takesPicture } = request;
  const options = `method: "POST"${credentials.key ? ', headers: { Authorization: "Bearer " + key }' : ""}`;
  const lines = takesPicture
    ? [
        'const [file] = document.querySelector("input[type=file]").files;',
        `const reply = await fetch("${pictureAddress(request)}", { ${options}, body: file });`,
        "console.log(await createImageBitmap(await reply.blob()));",
      ]
    : [
        `const call = ${asLines(call.args)};`,
        `const reply = await fetch("${address(call.route)}", { ${options}, body: JSON.stringify(call) });`,
        "console.log(await reply.json());",
      ];
  return lines.join("\n");
}

/**
 * @param {string} code
 * @param {string} label of its button
 */
export function codeBlock(code, label) {
  const block = el("pre", { tabindex: 0 }, code);
  const copy = button(label, async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = "Copied";
    } catch (refused) {
      // Only pages on HTTPS or localhost get the clipboard.
      /** @type {Selection} */ (getSelection()).selectAllChildren(block);
      copy.textContent = "Selected: now copy it";
    }
    setTimeout(() => (copy.textContent = label), 2000);
  });
  copy.dataset.key = label;
  return el("div", { class: "code" }, copy, block);
}

/**
 * One button for each word of a setting, with the current one pressed.
 * @param {"view" | "language"} key
 * @param {Record<string, string>} words
 */
export function tabs(key, words) {
  return Object.entries(words).map(([word, label]) => {
    const tab = button(label, () => update({ [key]: word }));
    tab.dataset.key = word;
    tab.setAttribute("aria-pressed", String(word === state[key]));
    return tab;
  });
}

/**
 * @param {HTMLElement} holder
 * @param {Request} request
 */
export function showSnippets(holder, request) {
  const write =
    state.language === "curl" ? curl : state.language === "python" ? python : javascript;
  const head = el(
    "div",
    { class: "head" },
    el("h2", {}, "This call"),
    el("div", { class: "tabs" }, ...tabs("language", LANGUAGES)),
  );
  replace(holder, head, codeBlock(write(request), "Copy"));
}
