// Building the page. Strings only ever become text nodes, so nothing from chat can act as markup.

const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** An element, from "tag.class.class", its attributes and its children. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** Change text only if it differs, which keeps a selection and spares screen readers. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Chat text with each of Discord's custom emoji as `:name:`. Their pictures are on another site. */
export const readable = (text = "") => text.replace(/<a?(:[\p{L}\p{N}_]+:)\d+>/gu, "$1");

/** Stored words, with the selector that draws an emoji as a picture put back: ℹ would pass for a letter. */
export const wording = (words) => readable(words).replace(/(?!\p{EPres})\p{ExtPict}(?!\p{EMod})/gu, "$&\ufe0f");

/** The nodes for some pieces of text, each of which may be marked. */
export const marks = (pieces) =>
  pieces.map(([text, isMarked]) => (isMarked ? el("mark", {}, readable(text)) : readable(text)));

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A line that says why there is nothing to see. It starts as "Loading…". */
export function notice() {
  const element = el("p.notice.loading", { role: "status" }, "Loading…");
  const say = (text = "") => {
    element.classList.remove("loading");
    write(element, text);
  };
  return [element, say];
}

export function field(label, value, attributes = {}) {
  return el("input", {
    type: "search", "aria-label": label, placeholder: label, value, maxlength: 200,
    autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes,
  });
}

export function form(submitted, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submitted();
  };
  return el("form.controls", { onsubmit }, ...children);
}

/** Call `changed` once typing has paused. */
export function whenTyped(input, signal, changed) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || changed(), 250);
  });
}

/** Change a list's children, and let those that stay slide to their new places. */
export function slide(list, change) {
  const before = new Map([...list.children].map((row) => [row, [row.offsetLeft, row.offsetTop]]));
  change();
  if (calm.matches) return;
  for (const row of list.children) {
    const [left, top] = before.get(row) ?? [row.offsetLeft, row.offsetTop];
    const [x, y] = [left - row.offsetLeft, top - row.offsetTop];
    const timing = { duration: 450, easing: "cubic-bezier(.2, .8, .2, 1)" };
    if (!before.has(row)) row.animate({ opacity: [0, 1] }, { ...timing, easing: "ease-in" });
    else if (x || y) row.animate({ translate: [`${x}px ${y}px`, "0 0"] }, timing);
  }
}

/** A function that makes a list show some items. `make` gives a new item's row and its updater. */
export function keyed(list, keyOf, make) {
  let rows = new Map();
  return (items) => {
    const focused = document.activeElement;
    rows = new Map(items.map((item) => [keyOf(item), rows.get(keyOf(item)) ?? make(item)]));
    for (const item of items) rows.get(keyOf(item)).update(item, items);
    const wanted = [...rows.values()].map(({ row }) => row);
    slide(list, () => {
      // Rows that are in place are left alone, so that a busy chain does not take one from under a click.
      for (const row of [...list.children]) if (!wanted.includes(row)) row.remove();
      wanted.forEach((row, at) => row === list.children[at] || list.insertBefore(row, list.children[at] ?? null));
    });
    if (list.contains(focused) && focused !== document.activeElement) focused.focus({ preventScroll: true });
  };
}
