// The pages make all their elements with h() and svg(). A string only ever becomes a text node, so
// nothing that a user or a bot wrote is read as markup.

// These characters could hide or reorder code before an approver's eyes. They are the control
// characters, and the invisible formatting ones except the joiners that scripts and emoji need.
const INVISIBLE = /[^\P{Cc}\t\n\r]|\r(?!\n|$)|[^\P{Cf}\u200c\u200d]|[\u2028\u2029]/gu;
// A person sees or hears the values of these attributes, so they are treated as text is.
const SHOWN = ["title", "aria-label", "placeholder"];

/** Replaces each invisible character with its code point, such as ⟨U+202E⟩. */
export function reveal(text) {
  const code = (found) => found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(INVISIBLE, (found) => `⟨U+${code(found)}⟩`);
}

/** Turns children into nodes. Arrays are flattened, and null, undefined and false are left out. */
function nodes(children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child !== null && child !== undefined && child !== false)
      fragment.append(reveal(String(child)));
  }
  return fragment;
}

function populate(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== null && value !== undefined && value !== false)
      element.setAttribute(name, SHOWN.includes(name) ? reveal(String(value)) : value);
  }
  element.append(nodes(parts));
  return element;
}

/** Makes an element: h("tag.class", {attribute: value, onevent: listener}, ...children). The
 * object of attributes may be left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** Replaces an element's children. The keyboard's focus is kept, and open <details> stay open. */
export function fill(element, ...children) {
  const stops = () => [...element.querySelectorAll("a, button, summary, [tabindex]")];
  const name = (stop) => stop.getAttribute("href") ?? stop.textContent;
  const focused = stops().find((stop) => stop === document.activeElement);
  const unfolded = [...element.querySelectorAll("details[open] > summary")].map(name);
  element.replaceChildren(nodes(children));
  for (const summary of element.querySelectorAll("summary"))
    if (unfolded.includes(name(summary))) summary.parentNode.open = true;
  if (focused)
    stops()
      .find((stop) => name(stop) === name(focused))
      ?.focus({ preventScroll: true });
}
