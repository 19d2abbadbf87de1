// Where the reader is. It lives in the URL's fragment, so links and Back work and the server never sees it.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const link = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

/** Note a change within the present view, without redrawing it or adding to the history. */
export const remember = (changes) => history.replaceState(null, "", link({ ...here(), ...changes }));
