// Shows the chosen view, and renders it again whenever the state changes.
import { Refusal, credentials } from "./api.js";
import { loadCatalog } from "./catalog.js";
import { checkView } from "./check.js";
import { compareView } from "./compare.js";
import { blame, tabs } from "./controls.js";
import { byId, turns } from "./dom.js";
import { gridView } from "./grid.js";
import { imageView } from "./image.js";
import { lineField } from "./line.js";
import { modelView } from "./model.js";
import { sentence } from "./numbers.js";
import { snippetCard } from "./snippets.js";
import { latest, listeners, readFragment, state, update } from "./state.js";

/**
 * @typedef {object} View
 * @property {import("./controls.js").Control[]} controls
 * @property {HTMLElement[]} panels which hold them
 * @property {HTMLElement} stage the result, which a phone shows above the controls
 * @property {HTMLElement} details which it shows below them
 * @property {() => import("./snippets.js").Request | undefined} request
 * @property {(isLast: () => boolean) => Promise<void>} render
 * @property {(files: File[], target: Node) => boolean} [drop] returns whether it took the files
 */

/** @type {Record<string, View>} In the order in which they are offered dropped files. */
const views = {
  grid: gridView(report),
  compare: compareView(report),
  check: checkView(report),
  model: modelView(report),
  image: imageView(report),
};
const viewTabs = tabs("Views", "view");
const showLine = lineField(report);
const showSnippet = snippetCard(byId("snippets"));
const takeTurn = turns();
let rendering = Promise.resolve();

/** @param {unknown} error */
function report(error) {
  if (!(error instanceof Refusal)) throw error;
  byId("main").classList.add("stale");
  if (blame(views[state.view].controls, error)) return;
  const needsKey = error.status === 401;
  byId("notice-text").textContent = sentence(
    needsKey ? error.message.split(";")[0] : error.message,
  );
  byId("notice").hidden = false;
  byId("key-field").hidden = !needsKey;
}

/**
 * @param {View} view
 * @param {() => boolean} isLast
 */
async function render(view, isLast) {
  if (!isLast()) return;
  try {
    if (await loadCatalog()) return readFragment();
    showSnippet(view.request());
    for (const { error } of view.controls) error.textContent = "";
    await view.render(isLast);
    if (!isLast()) return;
    byId("notice").hidden = true;
    byId("main").classList.remove("stale");
    showSnippet(view.request());
  } catch (error) {
    if (!isLast()) return;
    byId("notice").hidden = true;
    report(error);
  }
  byId("note").textContent = latest.note;
  byId("main").setAttribute("aria-busy", "false");
}

// One render runs at a time, so dragging a slider never queues up work on the server.
function refresh() {
  const view = views[state.view];
  const isLast = takeTurn();
  byId("main").setAttribute("aria-busy", "true");
  byId("main").dataset.view = state.view;
  viewTabs.sync();
  showLine();
  if (!view.stage.isConnected) {
    byId("controls").replaceChildren(...view.panels);
    byId("stage").replaceChildren(view.stage);
    byId("details").replaceChildren(view.details);
  }
  for (const control of view.controls) control.sync();
  rendering = rendering.then(() => render(view, isLast)).catch(console.error);
}

/** @param {DragEvent} event */
function drop(event) {
  const files = Array.from(event.dataTransfer?.files || []);
  if (files.length === 0) return;
  event.preventDefault();
  const target = /** @type {Node} */ (event.target);
  const view = Object.keys(views).find((name) => views[name].drop?.(files, target));
  update({ view: view || state.view });
}

byId("views").append(viewTabs.node);
byId("key").addEventListener("change", ({ target }) => {
  credentials.key = /** @type {HTMLInputElement} */ (target).value.trim();
  refresh();
});
addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", drop);
listeners.push(refresh);
addEventListener("hashchange", readFragment);
readFragment();
