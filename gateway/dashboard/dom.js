// Every node of the dashboard is made here, and a string only ever becomes text.

// What could hide or reorder code before an approver's eyes: controls, and invisible formatting
// other than the joiners that scripts and emoji need.
const INVISIBLE = /[^\P{Cc}\t\n\r]|\r(?!\n|$)|[^\P{Cf}\u200c\u200d]|[\u2028\u2029]/gu;
// The attributes whose values a person sees or hears.
const SHOWN = ["title", "aria-label", "placeholder"];

export function reveal(text) {
  const code = (found) => found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(INVISIBLE, (found) => `⟨U+${code(found)}⟩`);
}

/** Arrays are flattened, and null, undefined and false are left out. */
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

/** h("tag.class", {attribute: value, onevent: listener}?, ...children) */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** Replaces the children. The keyboard's place is kept, and so is what has been unfolded. */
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
