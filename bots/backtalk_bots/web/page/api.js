// Asking the server, again and again. `server` tells the page how that is going.

export const server = new EventTarget();
const PATIENCE = 15_000;

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.trim()),
  clear: () => sessionStorage.removeItem("token"),
};

/** The server understood, and says in a sentence why there is no answer. */
class Refusal extends Error {}

const report = (state, detail) => server.dispatchEvent(new CustomEvent(state, { detail }));

/** The answer, or nothing if the server could not give one. */
async function ask(question, parameters, signal) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  let response, body;
  try {
    response = await fetch(`api/${question}?${query}`, {
      headers: { Authorization: `Bearer ${token.get().replace(/[^!-~]/g, "?")}` },
      signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]),
    });
    body = await response.json();
  } catch {
    if (!signal.aborted) report("down", "The dashboard's server is not answering.");
    return;
  }
  if (signal.aborted) return;
  if (response.status === 401) return void report("locked");
  if (response.status >= 500) return void report("down", body.error);
  report("up");
  if (!response.ok) throw new Refusal(body.error);
  return body;
}

/**
 * Ask `every` so many milliseconds, one request at a time and only while the tab is in view.
 * `restart` asks at once and drops any answer that is on its way; so does `stop`, without asking.
 */
export function watch(question, { parameters, every, signal, answered, refused }) {
  let current;
  async function run(alive) {
    while (!alive.aborted) {
      const began = performance.now();
      try {
        const answer = document.hidden ? undefined : await ask(question, parameters(), alive);
        if (answer) answered(answer);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refused(error.message);
      }
      const rest = document.hidden ? 500 : every - (performance.now() - began);
      await new Promise((resume) => setTimeout(resume, Math.max(rest, 100)));
    }
  }
  const stop = () => current?.abort();
  function restart() {
    stop();
    current = new AbortController();
    run(AbortSignal.any([signal, current.signal]));
  }
  restart();
  return { stop, restart };
}
