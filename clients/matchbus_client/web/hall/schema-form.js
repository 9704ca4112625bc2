/** Forms for a game's options, choices and loadouts, made from their JSON Schemas. */

import { fill, h } from "/ui.js";
import { spelledOut, t } from "./language.js";

/** @import { Values } from "/protocol.js" */
/** @import { Game } from "./games.js" */
/** @typedef {"option" | "choice" | "profile" | "loadout"} Kind */
/** @typedef {(value: any) => void} Setter */

const SOME = Symbol("some");

/** One field of a schema: how it is labelled, shown and edited. */
class Field {
  /** @param {Game} game @param {Kind} kind @param {string} name @param {Values} schema */
  constructor(game, kind, name, schema) {
    this.game = game;
    this.name = name;
    this.key = `${kind}.${name}`;
    this.schema = schema;
    this.isMap = this.key === "option.map" && game.info.maps.length > 0;
    this.label = game.t(this.key, {}, schema.title ?? spelledOut(name));
  }

  /** @param {unknown} value @returns {string} */
  text(value) {
    if (value === SOME) return t("some");
    if (Array.isArray(value)) return value.map((item) => this.text(item)).join(", ") || "–";
    if (typeof value === "object") return value ? JSON.stringify(value) : "–";
    let plain = spelledOut(this.isMap ? `${value}`.replace(/\.\w+$/, "") : `${value}`);
    if (typeof value === "boolean") plain = t(value ? "yes" : "no");
    return this.game.t(`${this.key}.${value}`, {}, plain);
  }

  /** @param {unknown} value @param {Setter} set @param {unknown[]} [only] the values allowed now */
  row(value, set, only) {
    const help = h("small", { class: "muted" });
    const explain = (/** @type {unknown} */ chosen) => {
      const general = this.game.t(`${this.key}.help`, {}, this.schema.description ?? "");
      fill(help, this.game.t(`${this.key}.${chosen}.help`, {}, general));
    };
    explain(value);
    const change = (/** @type {unknown} */ chosen) => {
      explain(chosen);
      set(chosen);
    };
    const control = only ? this.#select(only, value, change) : this.#control(value, change);
    const parts = [h("span", {}, this.label), control, help].flat();
    // A label round several boxes would pass every click on its text to the first.
    return Array.isArray(control)
      ? h("div", { class: "field", role: "group", "aria-label": this.label }, parts)
      : h("label", { class: "field" }, parts);
  }

  /** @param {any} value @param {Setter} set */
  #control(value, set) {
    const { schema } = this;
    /** @type {Values[]} */
    const forms = schema.anyOf ?? [schema];
    const nullable = forms.some((form) => form.type === "null");
    const listed = forms.flatMap((form) => form.enum ?? (form.type === "null" ? [null] : []));
    const items = forms.find((form) => form.items?.enum)?.items.enum;
    const [plain, ...more] = forms.filter((form) => form.type !== "null");
    if (this.isMap) return this.#select(this.game.info.maps, value, set);
    if (schema.presets) return this.#select(Object.keys(schema.presets), value, set);
    if (items) return this.#subset(listed, items, value, set);
    if (more.length) return this.#json(value, set);
    if (plain.enum) return this.#select(listed, value, set);
    if (plain.type === "boolean") {
      const onchange = () => set(box.checked);
      const box = h("input", { type: "checkbox", name: this.name, checked: !!value, onchange });
      return box;
    }
    if (!["integer", "number", "string"].includes(plain.type)) return this.#json(value, set);
    const isText = plain.type === "string";
    const input = h("input", {
      name: this.name,
      value,
      type: isText ? "text" : "number",
      step: plain.type === "number" && "any",
      min: plain.minimum,
      max: plain.maximum,
      maxlength: plain.maxLength,
      required: !isText && !nullable && value !== undefined,
    });
    // The browser's own complaint would be in the browser's language.
    input.oninvalid = () => isText || input.setCustomValidity(rangeText(plain));
    input.oninput = () => input.setCustomValidity("");
    input.onchange = () => {
      if (!input.value && nullable) set(null);
      else set(isText ? input.value : input.value ? input.valueAsNumber : undefined);
    };
    return input;
  }

  /** @param {unknown[]} values @param {unknown} value @param {Setter} set */
  #select(values, value, set) {
    const select = h(
      "select",
      { name: this.name, onchange: () => set(values[select.selectedIndex]) },
      values.map((each) => h("option", { value: String(each) }, this.text(each))),
    );
    select.selectedIndex = values.indexOf(value);
    return select;
  }

  /** Some of `items`, or else one of `listed`. @param {unknown[]} listed @param {unknown[]} items @param {unknown} value @param {Setter} set */
  #subset(listed, items, value, set) {
    const isSubset = Array.isArray(value) || !listed.length;
    const picked = () => items.filter((_, index) => boxes[index].checked);
    const boxes = items.map((item) => {
      const checked = Array.isArray(value) && value.includes(item);
      return h("input", {
        type: "checkbox",
        name: `${this.name}.${item}`,
        checked,
        onchange: () => set(picked()),
      });
    });
    const labels = boxes.map((box, index) => h("label", {}, box, this.text(items[index])));
    const list = h("span", { class: "subset", hidden: !isSubset }, labels);
    const choose = (/** @type {unknown} */ chosen) => {
      list.hidden = chosen !== SOME;
      set(chosen === SOME ? picked() : chosen);
    };
    const select = this.#select([...listed, SOME], isSubset ? SOME : value, choose);
    select.ariaLabel = this.label;
    return [listed.length > 0 && select, list];
  }

  /** @param {unknown} value @param {Setter} set */
  #json(value, set) {
    const input = h("input", { name: this.name, value: JSON.stringify(value) });
    input.onchange = () => {
      try {
        set(input.value ? JSON.parse(input.value) : undefined);
        input.setCustomValidity("");
      } catch {
        input.setCustomValidity(t("plain.not_json"));
      }
    };
    return input;
  }
}

/** @param {Values} schema a number's */
function rangeText({ type, minimum, maximum }) {
  const bounds = [
    minimum !== undefined && t("number.from", { minimum }),
    maximum !== undefined && t("number.to", { maximum }),
  ];
  return `${[t(`number.${type}`), ...bounds].filter(Boolean).join(" ")}.`;
}

/** @param {Game} game @param {Kind} kind */
export function fieldsOf(game, kind) {
  const { options: option, choices: choice, profile, loadout_request: loadout } = game.info;
  const root = { option, choice, profile, loadout }[kind] ?? {};
  const definition = (/** @type {Values} */ schema) => root.$defs?.[schema.$ref?.split("/").at(-1)];
  /** A definition's title and description are its class's, which mean nothing to a player. @returns {Values} */
  const resolve = (/** @type {Values} */ schema) => {
    const { title: _title, description: _description, ...shared } = definition(schema) ?? {};
    const anyOf = schema.anyOf?.map(resolve);
    return { ...shared, ...schema, anyOf, items: schema.items && resolve(schema.items) };
  };
  return Object.entries(resolve(root).properties ?? {}).map(
    ([name, schema]) => new Field(game, kind, name, resolve(schema)),
  );
}

/**
 * A field with `presets` fills in the others. Where it has `variants` too, only those can change.
 * @param {Game} game
 * @param {Kind} kind
 * @param {Values} [given]
 * @param {(values: Values) => void} [onchange]
 */
export function schemaForm(game, kind, given = {}, onchange) {
  const fields = fieldsOf(game, kind);
  const leader = fields.find((field) => field.schema.presets);
  const defaults = Object.fromEntries(fields.map(({ name, schema }) => [name, schema.default]));
  const preset = (/** @type {Values} */ of) => leader?.schema.presets[of[leader.name]];
  const values = { ...defaults, ...preset({ ...defaults, ...given }), ...given };
  const others = h("div", { class: "fields" });

  /** @param {Field} field @param {unknown[]} [only] */
  function row(field, only) {
    const set = (/** @type {unknown} */ value) => {
      values[field.name] = value;
      if (field === leader) {
        Object.assign(values, preset(values));
        drawOthers();
      }
      onchange?.(values);
    };
    return field.row(values[field.name], set, only);
  }

  function drawOthers() {
    const variants = leader?.schema.variants?.[values[leader.name]];
    const isFixed = (/** @type {Field} */ { name }) =>
      variants && name in preset(values) && !variants[name];
    const open = fields.filter((field) => field !== leader && !isFixed(field));
    fill(
      others,
      open.map((field) => row(field, variants?.[field.name])),
    );
  }

  drawOthers();
  return { element: h("div", { class: "fields" }, leader && row(leader), others), values };
}
