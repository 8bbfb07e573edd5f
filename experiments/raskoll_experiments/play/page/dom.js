// DOM helpers. Strings always become text nodes, never markup.

const MIN_FONT_SIZE_PX = 12;
const UNITS_PER_EM = 256; // of the glyph outlines in the server's SVG

let lastPointerType = "mouse";
addEventListener("pointerdown", (event) => (lastPointerType = event.pointerType), true);
addEventListener("keydown", () => (lastPointerType = "keyboard"), true);

// Whether the latest input came from a pointer that cannot hover.
export const isTouchInput = () => lastPointerType === "touch" || lastPointerType === "pen";

export const getElement = (id) => document.getElementById(id);

export function createSvgElement(tag, className, attributes = {}) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries({ class: className, ...attributes })) {
    shape.setAttribute(name, value);
  }
  return shape;
}

export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export const parseSvg = (markup) => new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;

export function formatPercent(probability) {
  if (probability === 0 || probability === 1) return `${100 * probability}%`;
  return probability < 0.0005 ? "<0.1%" : `${Math.min(100 * probability, 99.9).toFixed(1)}%`;
}

// Ignores the second click of a double click, which would hit an element that the first click created.
export function addClickListener(element, handler) {
  element.addEventListener("click", (event) => event.detail < 2 && handler(event));
}

// Treats keyboard focus as a hover, and ignores touches.
export function addHoverListeners(element, onEnter, onLeave) {
  element.addEventListener("pointerenter", (event) => event.pointerType === "mouse" && onEnter());
  element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && onLeave());
  element.addEventListener("focus", () => !isTouchInput() && element.matches(":focus-visible") && onEnter());
  element.addEventListener("blur", () => !isTouchInput() && onLeave());
}

// Positions `element` `gap` pixels to the right or left of `anchorBox`, inside the viewport.
export function positionBeside(element, anchorBox, gap) {
  const MARGIN_PX = 8;
  element.style.left = "0";
  const { width, height } = element.getBoundingClientRect();
  const left = anchorBox.right + gap + width < innerWidth ? anchorBox.right + gap : anchorBox.left - gap - width;
  element.style.left = `${Math.max(MARGIN_PX, left)}px`;
  element.style.top = `${Math.max(MARGIN_PX, Math.min(anchorBox.top, innerHeight - height - MARGIN_PX))}px`;
}

// Scales each SVG label in `root` about its center, so that it is rendered at MIN_FONT_SIZE_PX or more.
export function enlargeSvgLabels(root) {
  const labels = [...root.querySelectorAll("g[aria-label]")];
  const measurements = labels.map((label) => [label.getScreenCTM(), label.getBBox()]); // before any write
  labels.forEach((label, index) => {
    const [matrix, { x, y, width, height }] = measurements[index];
    const scale = MIN_FONT_SIZE_PX / (UNITS_PER_EM * Math.hypot(matrix?.a, matrix?.b));
    if (!width || !(scale > 1)) return;
    const translation = [x + width / 2, y + height / 2].map((center) => center * (1 - scale));
    label.setAttribute("transform", `${label.getAttribute("transform")} translate(${translation}) scale(${scale})`);
  });
}
