// The model view: a network's layers, where a port parts from it, and what it makes of a photo.
import { settingsFor } from "./adopt.js";
import { Refusal, asRefusal, post, postForm, remembered, send } from "./api.js";
import { field, filePicker, group, row, tabs } from "./controls.js";
import { topCard } from "./classes.js";
import { button, el, head, hint, replace, verdict } from "./dom.js";
import { SHOWN, labelsOf, layerTable } from "./layers.js";
import { counted, sentence, times } from "./numbers.js";
import { reset, state, update } from "./state.js";
import { live } from "./tensor-field.js";

/** @typedef {import("./layers.js").Row} Row */
/** @typedef {import("./layers.js").Step & import("./layers.js").Finding} Compared */
/** @typedef {{file?: File, data?: File}} ModelFiles `data` is an ONNX file's external data */
/** @typedef {{name: string, inputs: {shape: number[]}[]}} Served */

const TOP = 5;
const OPEN_SIZE = 224; // stands in for a height or a width that a served model leaves open

/** @param {File} file */
const isModel = ({ name }) => /\.(onnx|tflite)$/i.test(name);
/** @param {File} file */
const isData = ({ name }) => /[._]data$/i.test(name);

/** @returns {Promise<Served[]>} */
const listServed = async () => (await (await send("models")).json()).models;

/**
 * @param {string} name
 * @param {ModelFiles} files
 */
function fieldsOf(name, { file, data }) {
  return { ...(file && { [name]: file }), ...(data && { [`${name}_data`]: data }) };
}

/**
 * A shape to start from, for a model whose input has open sizes.
 * @param {number[]} shape
 */
function usualShape(shape) {
  const hasChannels = shape.slice(1).some((size) => size > 0);
  /** @param {number} axis */
  const usual = (axis) =>
    axis === 0 ? 1 : axis === shape.length - 1 && !hasChannels ? 3 : OPEN_SIZE;
  return shape.map((size, axis) => (size < 0 ? usual(axis) : size));
}

/**
 * @param {{matches: boolean, summary: string, first: string | null, steps: Compared[]}} found
 */
function verdictOn({ matches, summary, first, steps }) {
  const why = el("p", {}, summary);
  const at = steps.findIndex(({ name }) => name === first);
  if (matches) return verdict(true, "The two models agree.", why);
  if (first) return verdict(false, `They part at ${labelsOf(steps)[at] || first}.`, why);
  const verdicts = steps.map((step) => step.verdict);
  if (verdicts.includes("quantized") && !verdicts.includes("suspect"))
    return verdict(true, "They agree as closely as quantization allows.", why);
  return verdict(false, "The two models differ.", why);
}

/**
 * The layers are worth showing even if a further question about the model is refused.
 * @param {any} reply none if it was not asked
 * @param {string} headline for a refusal
 * @param {(reply: any) => HTMLElement} draw
 */
function cardFor(reply, headline, draw) {
  if (reply instanceof Refusal)
    return verdict(false, headline, el("p", {}, sentence(reply.message)));
  return reply ? draw(reply) : "";
}

/**
 * A file's name, or a button to choose one.
 * @param {string} label
 * @param {ModelFiles} files
 * @param {string} argument
 */
function modelField(label, files, argument) {
  const name = el("span");
  /** @param {File[]} chosen */
  const take = (chosen) => {
    files.data = chosen.find(isData);
    files.file = chosen.find((file) => !isData(file)) || (files.data && files.file);
    update({});
  };
  const remove = button("Remove", () => take([]), {
    "aria-label": `Remove the ${label.toLowerCase()}`,
  });
  const chosen = el("div", { class: "file" }, name, remove);
  const picker = filePicker("Choose a file...", `${label} file`, take, { multiple: "" });
  const show = () => {
    name.textContent = [files.file, files.data].flatMap((file) => file?.name || []).join(", ");
    chosen.hidden = !files.file;
    picker.hidden = Boolean(files.file);
  };
  return field([picker, chosen], show, { blames: [argument, `${argument}_data`] });
}

/**
 * @param {(error: unknown) => void} report
 * @returns {import("./main.js").View}
 */
export function modelView(report) {
  /** @type {ModelFiles[]} */
  const [model, port] = [{}, {}];
  /** @type {File | undefined} */
  let photo;
  /** @type {File | undefined} */
  let shaped;
  /** @type {Served[]} */
  let served = [];
  const select = el("select", { "aria-label": "Served" });
  const shape = live(
    el("input", { placeholder: "shape, if it is open", "aria-label": "Input shape" }),
  );
  const which = tabs("Layers", "layers");
  const stage = el("div", { class: "stack" });
  const isServed = () => !model.file && select.value !== "";

  /**
   * @param {string} suffix
   * @param {Record<string, unknown>} more
   */
  function callOf(suffix, more = {}) {
    const route = isServed() ? `models/${select.value}` : "pipeline";
    const sizes = shape.value.match(/\d+/g);
    const input = sizes ? { input: { shape: sizes.map(Number) } } : {};
    return { route: route + suffix, args: { ...fieldsOf("model", model), ...input, ...more } };
  }

  /** @param {import("./api.js").Call} call */
  const ask = (call) => (Object.keys(call.args).length > 0 ? postForm(call) : post(call));
  const paddingCall = () => callOf("/padding");
  const diagnosisCall = () => callOf("/diagnose", fieldsOf("candidate", port));
  const photoCall = () => ({ route: `models/${select.value}`, args: { input: photo, top: TOP } });
  // A file is uploaded again only when something that it depends on has changed.
  const [listLayers, diagnose, classify] = [paddingCall, diagnosisCall, photoCall].map((call) =>
    remembered((/** @type {unknown[]} */ ...things) => things && ask(call())),
  );

  /** @param {Row} layer */
  async function open(layer) {
    const { label, call: reading } = layer;
    if (!reading) return;
    const { op, dialect, arguments: args, input, filter } = reading;
    const real = await post({ route: op, args: { dialect, ...args, input, filter } }, "/padding");
    const { settings, note } = await settingsFor(reading, real);
    if (!settings) return update({}, note);
    const words = `This is the window of ${label}, on a small input that is padded as its ${times(input?.shape || [])} one is.`;
    reset({ ...settings, activation: "linear", view: "grid" }, `${words} ${note}`);
    scrollTo(0, 0);
  }

  function invitation() {
    const words =
      "You get each layer's padding and receptive field, and the layers that ports tend to get wrong. Drop a second file to see where the two part, and why.";
    const picker = filePicker(
      "Choose files...",
      "Model files",
      (files) => drop(files) && update({}),
      { multiple: "" },
    );
    return el(
      "section",
      { class: "card drop" },
      el("h2", {}, "Drop an .onnx or .tflite file here"),
      hint(words),
      picker,
    );
  }

  /**
   * @param {import("./layers.js").Step[]} steps
   * @param {import("./layers.js").Finding[]} findings
   */
  function layersCard(steps, findings) {
    const labels = labelsOf(steps);
    const rows = steps.map((step, i) => ({
      ...step,
      label: labels[i],
      finding: findings[i],
    }));
    const remark = `${counted(rows.length, "layer")}, ${rows.filter(SHOWN.marked).length} marked`;
    const listed = layerTable(rows.filter(SHOWN[state.layers]), (layer) =>
      open(layer).catch(report),
    );
    return el(
      "section",
      { class: "card" },
      head(model.file?.name || select.value, remark, which.node),
      listed,
    );
  }

  /** @param {() => boolean} isLast */
  async function render(isLast) {
    if (select.options.length === 0) {
      served = await listServed();
      select.append(
        el("option", { value: "" }, "None"),
        ...served.map(({ name }) => el("option", {}, name)),
      );
    }
    if (model.file !== shaped) shape.value = ""; // it was typed for another model
    shaped = model.file;
    if (!model.file && !isServed()) return replace(stage, invitation());
    const things = [model.file, model.data, select.value, shape.value];
    const { steps } = await listLayers(...things);
    const [found, classes] = await Promise.all([
      port.file && diagnose(...things, port.file, port.data).catch(asRefusal),
      photo && isServed() && classify(select.value, photo).catch(asRefusal),
    ]);
    if (!isLast()) return;
    which.sync();
    replace(
      stage,
      cardFor(found, "The two cannot be compared.", verdictOn),
      cardFor(classes, "The photograph cannot be classified.", ({ top }) =>
        topCard(/** @type {File} */ (photo), top),
      ),
      layersCard(steps, found?.steps || []),
    );
  }

  /**
   * The first file is the model, and the next is its port.
   * @param {File[]} files
   */
  function drop(files) {
    const picture = files.find(({ type }) => type.startsWith("image/"));
    if (picture && !(stage.isConnected && isServed())) return false;
    if (!picture && !files.some(isModel) && !files.some(isData)) {
      if (!stage.isConnected) return false;
      report(new Refusal(`${files[0].name} is not an .onnx or a .tflite file`, 415));
    }
    photo = picture || photo;
    for (const file of files.filter(isModel))
      Object.assign(model.file || isServed() ? port : model, { file, data: undefined });
    for (const data of files.filter(isData)) {
      const owner = [model, port].find(({ file }) => file && data.name.startsWith(file.name));
      (owner || model).data = data;
    }
    return true;
  }

  select.addEventListener("change", () => {
    const declared = served.find(({ name }) => name === select.value)?.inputs[0].shape || [];
    shape.value = declared.some((size) => size < 0) ? usualShape(declared).join(", ") : "";
    photo = undefined;
    update({});
  });
  const photoPicker = filePicker(
    "Choose a photograph...",
    "Photograph",
    (files) => drop(files) && update({}),
    { accept: "image/png,image/jpeg,image/webp" },
  );
  const groups = {
    Model: [
      modelField("Model", model, "model"),
      field([row("Served", select)], () => {}, { shown: () => !model.file }),
      field([row("Input", shape)], () => {}, { blames: ["input"] }),
    ],
    Port: [
      field([hint("The same network from another framework or exporter.")], () => {}),
      modelField("Port", port, "candidate"),
    ],
    Photograph: [
      field([hint("A served classifier names what it shows.")], () => {}),
      field([photoPicker], () => {}, { blames: ["top"], shown: isServed }),
    ],
  };

  return {
    controls: Object.values(groups).flat(),
    panels: Object.entries(groups).map(([title, controls]) => group(title, controls)),
    stage,
    details: el("div"),
    request() {
      if (!model.file && !isServed()) return undefined;
      return {
        call: port.file ? diagnosisCall() : photo && isServed() ? photoCall() : paddingCall(),
      };
    },
    render,
    drop,
  };
}
