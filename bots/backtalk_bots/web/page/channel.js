// One channel: its heading and counts, and the tab that is open.

import { watch } from "./api.js";
import { counts } from "./channels.js";
import { el, notice, write } from "./dom.js";
import { explorerView } from "./explorer.js";
import { liveView } from "./live.js";
import { peopleView } from "./people.js";
import { here, link } from "./place.js";

const TABS = [["Live", "", liveView], ["People", "people", peopleView], ["Explorer", "explorer", explorerView]];

export function channelView(place, signal) {
  const key = place.channel;
  const [name, id] = [el("bdi", {}, "…"), el("bdi")];
  const [figures, updateFigures] = counts();
  const [status, say] = notice();
  const tabs = TABS.map(([label, view]) => el("a", { href: link({ channel: key, view }) }, label));
  const body = el("div", { tabindex: -1 });
  let opened, revision;

  function go(place) {
    opened?.abort();
    opened = new AbortController();
    const at = Math.max(TABS.findIndex(([, view]) => view === place.view), 0);
    tabs.forEach((tab, index) => (tab.ariaCurrent = index === at ? "page" : null));
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren(revision ? TABS[at][2](place, AbortSignal.any([signal, opened.signal])) : status);
    if (hadFocus) body.focus({ preventScroll: true });
  }

  watch("channel", {
    parameters: () => ({ channel: key }),
    every: 1000,
    signal,
    answered(channel) {
      write(name, channel.name);
      write(id, channel.label);
      updateFigures(channel);
      if (revision === channel.revision) return;
      // The rules have changed. What is on show may now be blocked or erased, so it all goes.
      revision = channel.revision;
      go(here());
    },
    refused(reason) {
      revision = undefined;
      write(name, "Not found");
      updateFigures({ messages: 0, words: 0, authors: 0 });
      say(reason);
      go(here());
    },
  });

  go(place);
  const element = el("div", {},
    el("header.heading", {},
      el("div", {},
        el("p.eyebrow", {}, el("a", { href: "#" }, "Channels"), " / ", id),
        el("h1", { tabindex: -1 }, name)),
      figures),
    el("nav.tabs", { "aria-label": "Views" }, ...tabs),
    body);
  return { key, element, go };
}
