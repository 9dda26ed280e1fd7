// Builds elements. A string that is given as a child becomes a text node, so the model's text is never markup.

/**
 * @typedef {Record<string, string | number>} Attributes
 * @typedef {Node | string | null} Child
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children.flat());
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children.flat());
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {E}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child !== null) element.append(child);
  return element;
}

/**
 * @param {Attributes} attributes
 * @param {() => void} action
 * @param {Child[]} children
 * @returns {HTMLButtonElement}
 */
export function button(attributes, action, ...children) {
  const element = html("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", action);
  return element;
}

/**
 * A sentence of the report, with what it has in backticks set as code.
 * @param {string} text
 * @returns {Child[]}
 */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((piece, index) => (index % 2 === 0 ? piece : html("code", {}, piece)));
}

/**
 * A titled box.
 * @param {string} kind
 * @param {Child} title
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function pane(kind, title, ...children) {
  return html("section", { class: `pane ${kind}` }, html("h3", {}, title), children);
}

/**
 * The style that gives an element the colour of a process.
 * @param {number} lane
 * @returns {string}
 */
export function tint(lane) {
  return `--hue:${[255, 165, 60, 320, 205, 115, 290, 85][lane % 8]}`;
}

/**
 * Calls `draw` whenever another part of `scroller` comes into sight. Long views draw only that part.
 * @param {HTMLElement} scroller
 * @param {() => void} draw
 * @returns {void}
 */
export function onSight(scroller, draw) {
  scroller.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(scroller);
}

/**
 * The scroll offset nearest to `offset` at which a window of `size` shows `start` to `end`, with a little around it.
 * @param {number} offset
 * @param {number} size
 * @param {number} start
 * @param {number} end
 * @returns {number}
 */
export function revealing(offset, size, start, end) {
  const margin = Math.max(0, Math.min(size / 4, (size - (end - start)) / 2));
  return clamp(offset, end + margin - size, start - margin);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most It wins if the two cross.
 * @returns {number}
 */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
