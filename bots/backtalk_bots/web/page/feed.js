// A generated sentence every second, and the box that answers the operator.

import { ask, watch } from "./api.js";
import { el, field, form, notice, write } from "./dom.js";
import { remember } from "./place.js";
import { sentenceList } from "./sentences.js";

const FEED_LENGTH = 20;
const AIMING = 1200; // Milliseconds for which the feed stands still under a pointer that has moved.

export function feed({ channel, author, seed = "", paused }, signal) {
  let aimed = -AIMING;
  const aim = () => (aimed = performance.now());
  const list = el("ol.feed", { "aria-label": "Generated sentences", onpointermove: aim, onpointerdown: aim });
  const sentences = sentenceList(list, { channel, author }, signal, {
    most: FEED_LENGTH,
    picked: () => setPaused(true),
  });
  const [status, say] = notice();
  const input = field("Seed words", seed, { oninput: () => input.value || reseed() });
  const pause = el("button.pause", { type: "button", onclick: () => setPaused(!paused) }, "Pause");

  const watching = watch("sentence", {
    parameters: () => ({ channel, author, seed }),
    every: 1000,
    signal,
    answered(sentence) {
      say();
      if (performance.now() - aimed < AIMING || list.querySelector(":focus-visible")) return;
      sentences.add(sentence, ...marked(sentence.text, seed));
    },
    refused: say,
  });

  function setPaused(wanted) {
    paused = wanted;
    remember({ seed, paused: paused && "yes" });
    write(pause, paused ? "Resume" : "Pause");
    pause.classList.toggle("primary", paused);
    list.classList.toggle("paused", paused);
    say(paused ? "Paused." : "");
    if (paused) return watching.stop();
    sentences.close();
    list.scrollTo(0, 0);
    watching.restart();
  }

  function reseed() {
    seed = input.value.trim();
    sentences.clear();
    setPaused(false);
  }

  if (paused) setPaused(true);
  return el("section.panel.talking", {},
    el("header", {},
      el("h2", {}, author ? "Imitation" : "Talking back"),
      el("p.hint", {}, "Pick a sentence to see where it came from")),
    form(reseed, input, el("button", {}, "Seed"), pause), list, status);
}

export function answerBox({ channel }, signal) {
  const input = field("Say something", "", { type: "text", required: "", maxlength: null, enterkeyhint: "send" });
  const [prompt, problem] = [el("p.prompt", { dir: "auto" }), el("p.wrong", { role: "status" })];
  const list = el("ol.answer", { "aria-label": "The answer", "aria-live": "polite" });
  const sentences = sentenceList(list, { channel }, signal, { most: 1 });

  function send() {
    const text = input.value;
    ask("answer", {
      parameters: () => ({ channel }),
      body: () => ({ text: text.toWellFormed() }),
      signal,
      answered(sentence) {
        if (input.value === text) input.value = "";
        write(prompt, text);
        write(problem, "");
        sentences.add(sentence, sentence.text);
      },
      refused: (reason) => write(problem, reason),
    });
  }

  return el("section.panel", {},
    el("header", {}, el("h2", {}, "Try it"), el("p.hint", {}, "Nothing is learned or posted")),
    form(send, input, el("button", {}, "Say")), problem, prompt, list);
}

/** A sentence in pieces, with the seed highlighted where it stands as typed. */
function marked(text, seed) {
  if (!seed) return [text];
  const literal = seed.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const pieces = text.split(new RegExp(`(?<![\\p{L}\\p{N}])(${literal})(?![\\p{L}\\p{N}])`, "iu"));
  return pieces.map((piece, at) => (at % 2 ? el("mark", {}, piece) : piece));
}
