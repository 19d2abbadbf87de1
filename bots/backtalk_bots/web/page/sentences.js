// The generated sentences in a list. Each opens to show its messages, and leaves when one of them does.

import { watch } from "./api.js";
import { counted, el, marks, slide } from "./dom.js";

const GONE = "That sentence has gone: a message behind it was erased, edited or rolled off, or the rules changed.";

/** A sentence that must go is replaced by the reason if it `isRead`. Otherwise its row is removed. */
export function sentenceKeeper(list, { channel, author }, signal, { picked = () => {}, isRead = () => true } = {}) {
  const states = new WeakMap(); // Element -> its sentence, and the messages on show.
  const present = () => [...list.querySelectorAll("details")];
  let asked;

  const reviewing = watch("review", {
    parameters: () => ({ channel, author }),
    body() {
      asked = present();
      return { sentences: asked.map((details) => ({ ...states.get(details).sentence, picked: details.open })) };
    },
    wanted: () => present().length,
    every: 1000,
    signal,
    answered: (verdicts) => slide(list, () => asked.forEach((details, at) => review(details, verdicts[at]))),
    refused: () => present().forEach(withdraw),
  });

  function review(details, messages) {
    if (!messages) return withdraw(details);
    const state = states.get(details);
    if (state.messages === JSON.stringify(messages)) return;
    state.messages = JSON.stringify(messages);
    const sources = details.lastChild;
    const isOpening = messages.length && !sources.hasChildNodes();
    sources.replaceChildren(...explanation(messages));
    if (isOpening) reveal(details);
  }

  /** Scroll a sentence into view, once its row has stopped sliding. */
  async function reveal(details) {
    await Promise.allSettled(list.getAnimations({ subtree: true }).map((sliding) => sliding.finished));
    details.scrollIntoView({ block: "nearest" });
  }

  function withdraw(details) {
    if (!isRead(details)) return details.closest("li").remove();
    const hadFocus = details.contains(document.activeElement);
    const reason = el("p.hint", { role: "status", tabindex: -1 }, GONE);
    details.replaceWith(reason);
    if (hadFocus) reason.focus({ preventScroll: true });
  }

  /** The element for a sentence, which is kept true for as long as it is in the list. */
  function shown({ text, sources, digest, pieces = [[text, false]] }) {
    const ontoggle = () => {
      if (details.open) picked();
      reviewing.restart();
    };
    const details = el("details", { name: list.ariaLabel, ontoggle },
      el("summary", { dir: "auto" }, ...marks(pieces)), el("div.sources"));
    states.set(details, { sentence: { text, sources, digest } });
    return details;
  }

  return { shown };
}

function explanation(messages) {
  if (!messages.length) return [];
  const quotes = messages.map(({ pieces, author }) =>
    el("figure", {},
      el("blockquote", { dir: "auto" }, ...marks(pieces)),
      author ? el("figcaption", {}, el("bdi", {}, author.name), " ", el("bdi.id", {}, author.label)) : ""));
  return [el("p.hint", {}, `Made from ${counted(messages.length, "message")}`), ...quotes];
}
