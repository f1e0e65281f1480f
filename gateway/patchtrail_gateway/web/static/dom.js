// Builds the page from nodes alone. A string is always text, and the Content-Security-Policy refuses any other way.

const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Terminal escapes and characters that reverse text are escaped, so that they have no effect. */
export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/** Replace an element's children. Lists are flattened, and whatever is falsy is left out. */
export function fill(element, ...children) {
  const kept = children.flat(Infinity).filter(Boolean);
  element.replaceChildren();
  for (const child of kept) element.append(child instanceof Node ? child : visible(String(child)));
  return element;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `h("p.note", {attributes}, ...children)`; the attributes may be left out. */
export const h = (selector, ...children) => build((tag) => document.createElement(tag), selector, children);

export const svg = (selector, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);

/** A region that is redrawn only when its key changes, so that an update keeps focus, typing and open sections. */
export function slot(element) {
  let drawn;
  element.hidden = true;
  return {
    element,
    async show(key, draw) {
      if (drawn === JSON.stringify(key)) return;
      fill(element, await draw());
      element.hidden = !element.firstChild;
      drawn = JSON.stringify(key);
    },
  };
}
