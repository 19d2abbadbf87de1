// The box that answers the operator.

import { watch } from "./api.js";
import { el, field, form, readable } from "./dom.js";
import { sentenceKeeper } from "./sentences.js";

const EXCHANGES = 3;

export function answerBox({ channel }, signal) {
  const input = field("Say something", "", { type: "text", required: "", maxlength: null, enterkeyhint: "send" });
  const list = el("ol.answer", { "aria-label": "Answers", "aria-live": "polite" });
  const sentences = sentenceKeeper(list, { channel }, signal);
  const exchanges = [];

  function send() {
    const text = input.value.toWellFormed();
    input.value = "";
    const reply = el("div.reply", {}, el("p.hint.waiting", {}, "Thinking…"));
    const row = el("li", {}, el("p.prompt", { dir: "auto" }, readable(text)), reply);
    const exchange = { row };
    exchanges.push(exchange);
    list.append(row);
    row.scrollIntoView({ block: "nearest" });

    // It waits for its turn, and a refusal stands only until the channel can answer.
    exchange.asking = watch("answer", {
      parameters: () => ({ channel }),
      body: () => ({ text }),
      wanted: () => !isWaiting(exchange) || exchanges.find(isWaiting) === exchange,
      every: 3000,
      signal,
      answered(sentence) {
        exchange.asking.stop();
        reply.replaceChildren(sentences.shown(sentence));
      },
      refused: (reason) => reply.textContent === reason || reply.replaceChildren(el("p.wrong", {}, reason)),
    });
    while (exchanges.length > EXCHANGES && !isWaiting(exchanges[0])) {
      const oldest = exchanges.shift();
      oldest.asking.stop();
      oldest.row.remove();
    }
  }

  return el("section.panel", {},
    el("header", {}, el("h2", {}, "Try it"), el("p.hint", {}, "Nothing is learned or posted")),
    form(send, input, el("button", {}, "Say")), list);
}

const isWaiting = ({ row }) => row.querySelector(".waiting");
