// The token, from a link or from the box, kept for this tab.

// It is read as it stands, since it may hold `+`, `&` or `#`. Only a part of a place ends it.
const IN_LINK = /(?:(?<=#)token|&token|BACKTALK_WEB_TOKEN)=(\S*?)(?=&(?:channel|view|search|page)=|\s|$)/;

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (text) => sessionStorage.setItem("token", text.match(IN_LINK)?.[1] ?? text.trim()),
  clear: () => sessionStorage.removeItem("token"),

  takeFromAddress() {
    if (!IN_LINK.test(location.hash)) return;
    token.set(location.hash);
    history.replaceState(history.state, "", location.hash.replace(IN_LINK, "").replace("#&", "#"));
  },
};
