// Every word on the page goes in through these, as a text node. Nothing is ever parsed as HTML.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const seconds = (value) => `${value.toFixed(1)} s`;
// A name such as predimem_s2 keeps its spelling.
export const sentence = (text) => (/^\S*_/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function isTyping(element) {
  return element.matches?.("textarea, input:is([type=text], [type=password], [type=search])") ?? false;
}

let fading;

export function toast(text, bad = false) {
  clearTimeout(fading);
  Object.assign($("toast"), { textContent: sentence(text), className: bad ? "bad" : "", hidden: false });
  fading = setTimeout(() => ($("toast").hidden = true), bad ? 8000 : 4000);
}
