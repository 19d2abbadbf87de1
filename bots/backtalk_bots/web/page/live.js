// The feed beside the top words, for a whole channel or for one person.

import { answerBox } from "./answers.js";
import { watch } from "./api.js";
import { el, keyed, notice, number, wording, write } from "./dom.js";
import { feed } from "./feed.js";
import { link } from "./place.js";

export function liveView(place, signal, described = () => {}) {
  return el("div.panels", {},
    feed(place, signal),
    el("div.aside", {}, place.author ? "" : answerBox(place, signal), topWords(place, signal, described)));
}

function topWords({ channel, author }, signal, described) {
  const list = el("ol.bars", { "aria-label": "Top words" });
  const hint = el("p.hint");
  const [status, say] = notice();
  const show = keyed(list, ([word]) => word, ([word]) => {
    const [bar, value] = [el("span.bar"), el("span.value")];
    const row = el("li", {}, el("a", { href: link({ channel, view: "explorer", word }) },
      el("bdi.word", {}, wording(word)), el("span.track", {}, bar), value));
    const update = ([, count], [[, most]]) => {
      bar.style.width = `${(100 * count) / most}%`;
      write(value, number(count));
    };
    return { row, update };
  });

  watch("words", {
    parameters: () => ({ channel, author }),
    every: author ? 2000 : 1000,
    signal,
    answered({ top, person, counted }) {
      show(top);
      say(top.length ? "" : "No words yet. They appear here as they are learned.");
      write(hint, counted < person?.messages ? `In their latest ${number(counted)} messages` : "Pick one to explore it");
      described(person);
    },
    refused(reason) {
      show([]);
      say(reason);
      described();
    },
  });
  return el("section.panel", {}, el("header", {}, el("h2", {}, "Top words"), hint), status, list);
}
