// A word as a graph: what comes before it on the left, and what comes after on the right.

import { watch } from "./api.js";
import { counted, el, field, form, notice, number, write } from "./dom.js";
import { link } from "./place.js";

export function explorerView({ channel, word }, signal) {
  const linkTo = (word) => link({ channel, view: "explorer", word });
  const input = field("A word to explore", word);
  const hint = el("p.hint");
  const figure = el("figure.graph");
  const [status, say] = notice();
  let drawn;

  watch("graph", {
    parameters: () => ({ channel, word }),
    every: 5000,
    signal,
    answered(graph) {
      word = graph.word;
      if (drawn === JSON.stringify(graph)) return;
      figure.classList.toggle("arriving", !drawn);
      drawn = JSON.stringify(graph);
      // Focus stays on its word through a redraw, and follows a walk to the new centre.
      const active = document.activeElement;
      const walked = active === element.parentElement;
      const focused = figure.contains(active) ? active.href : undefined;
      say();
      write(hint, graph.counted < graph.total
        ? `Sampled: ${number(graph.counted)} of its ${number(graph.total)} uses are counted`
        : "Every use is counted");
      figure.replaceChildren(
        side("before", "start", graph, linkTo),
        el("a.centre", { href: link({ channel, seed: word }), title: "Generate sentences with this word" },
          el("bdi", {}, word), el("small", {}, counted(graph.total, "use"))),
        side("after", "end", graph, linkTo));
      const kept = [...figure.querySelectorAll("a")].find((node) => node.href === focused);
      if (walked || focused) (kept ?? figure.querySelector(".centre")).focus({ preventScroll: true });
    },
    refused(reason) {
      drawn = undefined;
      figure.replaceChildren();
      write(hint, "");
      say(reason);
    },
  });

  const element = el("section.panel.explorer", {},
    el("header", {}, el("h2", {}, "Chain explorer"), hint),
    form(() => (location.hash = linkTo(input.value.trim())), input, el("button", {}, "Explore")),
    status, figure);
  return element;
}

function side(name, boundaryName, graph, linkTo) {
  const { words, boundary, others } = graph[name];
  const nodes = [
    [el("span.node.boundary", { title: `The ${boundaryName} of a sentence` }, boundaryName), boundary],
    ...words.map(([word, count]) => [el("a.node", { href: linkTo(word), title: word }, el("bdi", {}, word)), count]),
    [el("span.node.others", {}, counted(others.words, "other")), others.count],
  ].filter(([, count]) => count);

  const rows = nodes.map(([node, count], at) => {
    const share = count / graph.counted;
    const row = el("li", {}, node, edge(share, (nodes.length - 1) / 2 - at),
      el("span.weight", {}, el("b", {}, percentage(share)), " ", el("span", {}, `×${number(count)}`)));
    row.style.setProperty("--at", at);
    return row;
  });
  return el(`div.side.${name}`, {}, el("h3", {}, name), el("ol", { "aria-label": `Words ${name}` }, ...rows));
}

/** A curve from a row's middle to the centre, which is `drop` rows below. One unit of height is one row. */
function edge(share, drop) {
  const end = 0.5 + drop * 0.89; // A little apart, so that the edges arrive as a bundle.
  return el("svg", { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    el("path", { d: `M0 .5H30C72 .5 62 ${end} 100 ${end}`, "stroke-width": 1.25 + 28 * share ** 0.85 }));
}

function percentage(share) {
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}
