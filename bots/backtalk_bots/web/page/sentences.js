// A list of generated sentences. Each opens to show its messages, and leaves when one of them does.

import { watch } from "./api.js";
import { counted, el, slide } from "./dom.js";

const GONE = "That sentence has gone: a message behind it was erased, edited or rolled off, or the rules changed.";

export function sentenceList(list, { channel, author }, signal, { most, picked = () => {} }) {
  const shown = new Map(); // Row -> its sentence, and the messages on show.
  let asked;

  const reviewing = watch("review", {
    parameters: () => ({ channel, author }),
    body() {
      asked = [...shown.keys()];
      return { sentences: asked.map((row) => ({ ...shown.get(row).sentence, picked: row.firstChild.open })) };
    },
    wanted: () => shown.size,
    every: 1000,
    signal,
    answered: (verdicts) => slide(list, () => asked.forEach((row, at) => review(row, verdicts[at]))),
    refused: clear,
  });

  function review(row, messages) {
    const [state, details] = [shown.get(row), row.firstChild];
    if (!state || state.messages === JSON.stringify(messages)) return;
    state.messages = JSON.stringify(messages);
    if (messages) return details.replaceChildren(details.firstChild, ...explanation(messages));
    shown.delete(row);
    // Whoever is reading it is told why it went.
    if (details.open) row.replaceChildren(el("p.hint", { role: "status" }, GONE));
    else row.remove();
  }

  function add(sentence, ...content) {
    const ontoggle = ({ target }) => {
      if (target.open) picked();
      reviewing.restart();
    };
    const summary = el("summary", { dir: "auto" }, ...content);
    const row = el("li", {}, el("details", { name: list.ariaLabel, ontoggle }, summary));
    shown.set(row, { sentence });
    slide(list, () => {
      list.prepend(row);
      shown.delete(list.children[most]);
      list.children[most]?.remove();
    });
  }

  function close() {
    for (const row of [...list.children]) {
      if (shown.has(row)) row.firstChild.open = false;
      else row.remove();
    }
  }

  function clear() {
    shown.clear();
    list.replaceChildren();
  }

  return { add, close, clear };
}

function explanation(messages) {
  if (!messages.length) return [];
  const quotes = messages.map(({ pieces, author }) =>
    el("figure", {},
      el("blockquote", { dir: "auto" }, ...pieces.map(([text, used]) => (used ? el("mark", {}, text) : text))),
      author ? el("figcaption", {}, el("bdi", {}, author.name), " ", el("bdi.id", {}, author.label)) : ""));
  return [el("div.sources", {}, el("p.hint", {}, `Made from ${counted(messages.length, "message")}`), ...quotes)];
}
