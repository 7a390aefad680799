// Shows the chosen view, and renders it again whenever the state changes.
import { Refusal, credentials } from "./api.js";
import { loadCatalog } from "./catalog.js";
import { compareView } from "./compare.js";
import { blame } from "./controls.js";
import { byId, replace, turns } from "./dom.js";
import { gridView } from "./grid.js";
import { imageView } from "./image.js";
import { showSnippets, tabs } from "./snippets.js";
import { VIEWS, listeners, readFragment, state } from "./state.js";

/**
 * @typedef {object} View
 * @property {import("./controls.js").Control[]} controls
 * @property {HTMLElement[]} panels which hold them
 * @property {HTMLElement} stage
 * @property {() => import("./snippets.js").Request} request
 * @property {(isLast: () => boolean) => Promise<void>} render
 */

/** @type {Record<string, View>} */
const views = { grid: gridView(report), compare: compareView(report), image: imageView(report) };
const takeTurn = turns();
let rendering = Promise.resolve();

/** @param {unknown} error */
function report(error) {
  if (!(error instanceof Refusal)) throw error;
  byId("stage").classList.add("stale");
  if (blame(views[state.view].controls, error)) return;
  const needsKey = error.status === 401;
  byId("notice-text").textContent = needsKey ? error.message.split(";")[0] : error.message;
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
    if (await loadCatalog()) for (const control of view.controls) control.sync();
    for (const { error } of view.controls) error.textContent = "";
    byId("notice").hidden = true;
    byId("stage").classList.remove("stale");
    showSnippets(byId("snippets"), view.request());
    await view.render(isLast);
  } catch (error) {
    if (isLast()) report(error);
  }
  if (isLast()) byId("main").setAttribute("aria-busy", "false");
}

// One render runs at a time, so dragging a slider never queues up work on the server.
function refresh() {
  const view = views[state.view];
  const isLast = takeTurn();
  byId("main").setAttribute("aria-busy", "true");
  replace(byId("views"), ...tabs("view", VIEWS));
  if (!view.stage.isConnected) {
    byId("controls").replaceChildren(...view.panels);
    byId("stage").replaceChildren(view.stage);
  }
  for (const control of view.controls) control.sync();
  rendering = rendering.then(() => render(view, isLast)).catch(console.error);
}

byId("key").addEventListener("change", ({ target }) => {
  credentials.key = /** @type {HTMLInputElement} */ (target).value.trim();
  refresh();
});
listeners.push(refresh);
addEventListener("hashchange", readFragment);
readFragment();
