// The list of channels.

import { watch } from "./api.js";
import { counted, el, field, keyed, notice, number, whenTyped, write } from "./dom.js";
import { entitle, link, remember } from "./place.js";

const NOTHING_YET = "No channels yet. Say !learn on where the bot is, or try: backtalk chat --demo";

/** A channel's three counts, and the function that updates them. */
export function counts() {
  const cells = Object.entries({ messages: "message", words: "different word", authors: "author" })
    .map(([key, noun]) => ({ key, noun, value: el("b", {}, "–"), label: el("span", {}, `${noun}s`) }));
  const element = el("p.counts", {}, ...cells.map(({ value, label }) => el("span", {}, value, " ", label)));
  const update = (channel) => {
    for (const { key, noun, value, label } of cells) {
      write(value, number(channel[key]));
      write(label, channel[key] === 1 ? noun : `${noun}s`);
    }
  };
  return [element, update];
}

export function channelsView(place, signal) {
  let page = /^\d+$/.test(place.page) ? Number(place.page) : 1;
  const total = el("p.eyebrow");
  const title = el("h1", { tabindex: -1 }, "Channels");
  const search = field("Find a channel", place.search);
  const list = el("ol.channels", { "aria-label": "Channels" });
  const show = keyed(list, (channel) => channel.key, channelRow);
  const [status, say] = notice();
  const position = el("span");
  const previous = el("button", { onclick: () => turnBy(-1) }, "Previous");
  const next = el("button", { onclick: () => turnBy(1) }, "Next");
  const pager = el("nav.pager", { "aria-label": "Pages", hidden: "" }, previous, position, next);

  const watching = watch("channels", {
    parameters: () => ({ search: search.value, page }),
    every: 2000,
    signal,
    refused: say,
    answered(answer) {
      page = answer.page;
      show(answer.channels);
      say(answer.channels.length ? "" : answer.total ? "No channel matches that." : NOTHING_YET);
      const part = answer.found < answer.total ? `${number(answer.found)} of ` : "";
      write(total, `${part}${counted(answer.total, "channel")} in this store`);
      write(position, `Page ${number(page)} of ${number(answer.pages)}`);
      pager.hidden = answer.pages === 1;
      previous.disabled = page === 1;
      next.disabled = page === answer.pages;
    },
  });

  function turnTo(wanted) {
    page = Math.max(wanted, 1);
    remember({ search: search.value, page: page > 1 && page });
    watching.restart();
  }

  function turnBy(pages) {
    turnTo(page + pages);
    title.focus();
  }

  entitle("Channels");
  whenTyped(search, signal, () => turnTo(1));
  return el("div", {},
    el("header.heading", {}, el("div", {}, total, title), search),
    list, status, pager);
}

function channelRow({ key, platform }) {
  const [name, id] = [el("bdi.name"), el("bdi.id")];
  const [figures, updateFigures] = counts();
  const row = el("li", {}, el("a", { href: link({ channel: key }) },
    el("span.avatar", { "data-platform": platform, "aria-hidden": "true" }, platform[0]),
    el("span.label", {}, name, id), figures));
  const update = (channel) => {
    write(name, channel.name);
    write(id, channel.label);
    updateFigures(channel);
  };
  return { row, update };
}
