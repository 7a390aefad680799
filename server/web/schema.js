// The members of a JSON Schema, as a table to read.
import { el, table } from "./dom.js";

/** @typedef {Record<string, any>} Schema */

/**
 * The member that this one is only another name for, in every dialect that has it.
 * @param {Schema} member
 */
function aliasOf({ description = "" }) {
  const paragraphs = String(description).split("\n\n");
  const names = paragraphs.map((words) => /(?:^|: )Another name for (\w+)\.$/.exec(words)?.[1]);
  return new Set(names).size === 1 ? names[0] : undefined;
}

export class Schemas {
  /** @param {Schema} document OpenAPI's */
  constructor(document) {
    this.document = document;
  }

  /**
   * Follows a reference. What stands beside it wins.
   * @param {Schema} node
   * @returns {Schema}
   */
  resolve({ $ref: path, ...rest }) {
    if (!path) return rest;
    const keys = /** @type {string} */ (path).split("/").slice(1);
    return { ...this.resolve(keys.reduce((parent, key) => parent[key], this.document)), ...rest };
  }

  /**
   * @param {Schema} schema
   * @returns {string}
   */
  typeOf(schema) {
    if (schema.$ref)
      return (
        schema.$ref
          .split("/")
          .pop()
          .replace(/Argument$/, "")
          .toLowerCase() || "argument"
      );
    if (schema.enum) return schema.enum.join(", ");
    if (schema.type === "array")
      return schema.items ? `list of ${this.typeOf(schema.items)}` : "list";
    const choices = schema.anyOf || schema.oneOf;
    const types = choices
      ? choices.map((/** @type {Schema} */ one) => this.typeOf(one))
      : [schema.type || "any"];
    return types
      .flat()
      .filter((/** @type {string} */ type) => type !== "null")
      .join(" or ");
  }

  /**
   * Those of an object, or of the objects in a list. A route's own come before the shared ones.
   * @param {Schema} schema
   * @returns {Record<string, Schema>}
   */
  membersOf(schema) {
    const { properties, items, allOf = [], anyOf = [] } = this.resolve(schema);
    const parts = [
      ...[...allOf].reverse(),
      ...anyOf,
      ...(items?.$ref === schema.$ref && schema.$ref ? [] : [items]),
    ];
    const inner = parts
      .filter((part) => part && !part.$ref?.endsWith("/Data"))
      .map((part) => this.membersOf(part));
    return Object.assign({}, properties, ...inner);
  }

  /**
   * A member's own members are listed only once unfolded, since schemas may hold themselves.
   * @param {Schema} schema
   */
  meaningOf(schema) {
    const words = el("div", {}, this.resolve(schema).description?.replace(/\n+/g, "\n") || "");
    if (Object.keys(this.membersOf(schema)).length === 0) return words;
    const folded = el("details", {}, el("summary", {}, "Members"));
    folded.addEventListener("toggle", () => folded.append(this.table(schema)), { once: true });
    words.append(folded);
    return words;
  }

  /**
   * @param {Schema} schema
   * @returns {HTMLElement | string}
   */
  table(schema) {
    const members = Object.entries(this.membersOf(schema));
    const rows = members
      .filter(([, member]) => !aliasOf(member))
      .map(([name, member]) => {
        const aliases = members
          .filter(([, other]) => aliasOf(other) === name)
          .map(([alias]) => alias);
        const also = aliases.length ? el("p", { class: "hint" }, `or ${aliases.join(", ")}`) : "";
        return [
          el("div", {}, el("code", {}, name), also),
          this.typeOf(member),
          this.meaningOf(member),
        ];
      });
    return rows.length
      ? el("div", { class: "scroller" }, table(["Name", "Type", "Meaning"], rows))
      : "";
  }
}
