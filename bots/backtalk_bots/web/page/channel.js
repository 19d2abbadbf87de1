// One channel: its heading and counts, and the tab that is open.

import { watch } from "./api.js";
import { counts } from "./channels.js";
import { el, notice, write } from "./dom.js";
import { explorerView } from "./explorer.js";
import { liveView } from "./live.js";
import { peopleView } from "./people.js";
import { entitle, here, HOME, link } from "./place.js";

const TABS = [["Live", "", liveView], ["People", "people", peopleView], ["Explorer", "explorer", explorerView]];

export function channelView(place, signal) {
  const key = place.channel;
  const [name, id] = [el("bdi", {}, "…"), el("bdi")];
  const origins = el("span");
  const source = el("p.eyebrow", { hidden: "" }, "Talks from ", origins);
  const [figures, updateFigures] = counts();
  const [status, say] = notice();
  const tabs = TABS.map(([label, view]) => el("a", { href: link({ channel: key, view }) }, label));
  const nav = el("nav.tabs", { "aria-label": "Views" }, ...tabs);
  const body = el("div", { tabindex: -1 });
  let opened, found, tabName, listed;

  function go(place) {
    opened?.abort();
    opened = new AbortController();
    const at = Math.max(TABS.findIndex(([, view]) => view === place.view), 0);
    const isWalk = tabName === "Explorer" && place.view === "explorer"; // The graph stays where it is.
    [tabName] = TABS[at];
    if (found) entitle(name.textContent, tabName);
    tabs.forEach((tab, index) => (tab.ariaCurrent = index === at ? "page" : null));
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren(found ? TABS[at][2](place, AbortSignal.any([signal, opened.signal])) : status);
    if (hadFocus) body.focus({ preventScroll: true });
    if (!isWalk) nav.scrollIntoView({ block: "nearest" });
  }

  function showSources(sources) {
    source.hidden = !sources.length;
    if (listed === JSON.stringify(sources)) return; // A link that is replaced would lose the focus.
    listed = JSON.stringify(sources);
    const links = sources.map(({ key, name }) => el("a", { href: link({ channel: key }) }, el("bdi", {}, name)));
    origins.replaceChildren(...links.flatMap((one) => [", ", one]).slice(1));
  }

  watch("channel", {
    parameters: () => ({ channel: key }),
    every: 1000,
    signal,
    answered(channel) {
      write(name, channel.name);
      write(id, channel.label);
      updateFigures(channel);
      entitle(channel.name, tabName);
      showSources(channel.sources);
      if (found) return;
      found = true;
      go(here());
    },
    refused(reason) {
      found = false;
      source.hidden = true;
      write(name, "Not found");
      entitle("Not found");
      updateFigures({ messages: 0, words: 0, authors: 0 });
      say(reason);
      go(here());
    },
  });

  go(place);
  const element = el("div", {},
    el("header.heading", {},
      el("div", {},
        el("p.eyebrow", {}, el("a", { href: HOME }, "Channels"), " / ", id),
        el("h1", { tabindex: -1 }, name), source),
      figures),
    nav, body);
  return { key, element, go };
}
