// The top words and the feed of sentences, for a whole channel or for one person.

import { watch } from "./api.js";
import { el, field, form, keyed, notice, number, slide, write } from "./dom.js";
import { link, remember } from "./place.js";

const FEED_LENGTH = 12;

export function liveView(place, signal, described = () => {}) {
  return el("div.panels", {}, topWords(place, signal, described), feed(place, signal));
}

function topWords({ channel, author }, signal, described) {
  const list = el("ol.bars", { "aria-label": "Top words" });
  const hint = el("p.hint", {}, "Pick one to explore it");
  const [status, say] = notice();
  const show = keyed(list, ([word]) => word, ([word]) => {
    const [bar, value] = [el("span.bar"), el("span.value")];
    const row = el("li", {}, el("a", { href: link({ channel, view: "explorer", word }), title: word },
      el("bdi.word", {}, word), el("span.track", {}, bar), value));
    const update = ([, count], [[, most]]) => {
      bar.style.width = `${(100 * count) / most}%`;
      write(value, number(count));
    };
    return { row, update };
  });

  watch("words", {
    parameters: () => ({ channel, author }),
    every: author ? 3000 : 1000,
    signal,
    answered({ top, person, counted }) {
      show(top);
      say(top.length ? "" : "No words yet. They appear here as they are learned.");
      if (counted < person?.messages) write(hint, `In their latest ${number(counted)} messages`);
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

function feed({ channel, author, seed = "", paused }, signal) {
  const list = el("ol.feed", { "aria-label": "Generated sentences" });
  const [status, say] = notice();
  const input = field("Seed words", seed, { oninput: () => input.value || reseed() });
  const pause = el("button.pause", { type: "button", onclick: () => setPaused(!paused) }, "Pause");

  const watching = watch("sentence", {
    parameters: () => ({ channel, author, seed }),
    every: 1000,
    signal,
    answered({ text }) {
      say();
      slide(list, () => {
        list.prepend(el("li", { dir: "auto" }, ...marked(text, seed)));
        list.children[FEED_LENGTH]?.remove();
      });
    },
    refused(reason) {
      list.replaceChildren();
      say(reason);
    },
  });

  function setPaused(wanted) {
    paused = wanted;
    remember({ seed, paused: paused && "yes" });
    write(pause, paused ? "Resume" : "Pause");
    pause.classList.toggle("primary", paused);
    if (!list.children.length) say(paused ? "Paused." : "");
    if (paused) watching.stop();
    else watching.restart();
  }

  function reseed() {
    seed = input.value.trim();
    list.replaceChildren();
    setPaused(false);
  }

  if (paused) setPaused(true);
  return el("section.panel", {},
    el("header", {},
      el("h2", {}, author ? "Imitation" : "Talking back"),
      el("p.hint", {}, author ? "Generated from their words" : "A generated sentence every second")),
    form(reseed, input, el("button", {}, "Seed"), pause), status, list);
}

/** A sentence in pieces, with the seed highlighted where it stands as typed. */
function marked(text, seed) {
  if (!seed) return [text];
  const literal = seed.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const pieces = text.split(new RegExp(`(?<![\\p{L}\\p{N}])(${literal})(?![\\p{L}\\p{N}])`, "iu"));
  return pieces.map((piece, at) => (at % 2 ? el("mark", {}, piece) : piece));
}
