// The board: the SVG picture, its magnification, and a marker over each element that has choices.

import { attachChoices, findChoicesAt } from "./choices.js";
import { createElement, createSvgElement, enlargeSvgLabels, getElement, parseSvg } from "./dom.js";
import { drawPreviews } from "./previews.js";
import { attachTooltip } from "./tooltip.js";

const MIN_FITTED_SCALE = 0.62; // a board that would be smaller is shown at its own size, and scrolls
const [viewport, zoomButton] = ["viewport", "zoom"].map(getElement);
let prefersWholeBoard = false;

export function toggleZoom() {
  prefersWholeBoard = !prefersWholeBoard;
}

const getMarkClass = ({ role, friendly }) => (friendly ? `friendly ${role}` : role);

function createMarker(choices, caption, handlers) {
  const element = createElement("button", `marker ${getMarkClass(choices[0])}`);
  element.classList.toggle("risky", choices[0].risky);
  element.dataset.marks = choices[0].spot;
  element.ariaLabel = choices.map((choice) => choice.label).join(", or ");
  attachChoices(element, choices, caption, handlers);
  return element;
}

// Uses percentages of `svgBox`, so that markers scale with the picture.
function positionMarker(element, box, svgBox) {
  const isWide = box.width > 1.5 * box.height || element.classList.contains("offer");
  const side = Math.min(box.width, box.height);
  const [width, height] = isWide ? [box.width, box.height] : [side, side];
  Object.assign(element.style, {
    left: `${(100 * (box.left + (box.width - width) / 2 - svgBox.left)) / svgBox.width}%`,
    top: `${(100 * (box.top + (box.height - height) / 2 - svgBox.top)) / svgBox.height}%`,
    width: `${(100 * width) / svgBox.width}%`,
    height: `${(100 * height) / svgBox.height}%`,
  });
}

// The outline is the first child of `shape`, so that the piece's own graphics cover it.
function drawOutline(shape, choice) {
  const { x, y, width, height } = shape.getBBox();
  const box = { x: x - 1, y: y - 1, width: width + 2, height: height + 2, rx: 7 };
  shape.prepend(createSvgElement("rect", `frame ${getMarkClass(choice)}`, box));
}

function drawMarkers(svg, state, handlers) {
  const svgBox = svg.getBoundingClientRect();
  const markers = [];
  for (const shape of svg.querySelectorAll("[data-spot]")) {
    const caption = state.captions[shape.dataset.spot];
    const choices = findChoicesAt(shape.dataset.spot, state);
    if (choices.length) {
      markers.push(createMarker(choices, caption, handlers));
      positionMarker(markers.at(-1), shape.getBoundingClientRect(), svgBox);
      if (choices[0].role !== "place") drawOutline(shape, choices[0]);
    } else if (caption) {
      shape.querySelector("title")?.remove(); // prevents a native tooltip
      attachTooltip(shape, caption);
    }
  }
  getElement("markers").replaceChildren(...markers);
}

function applyZoom(svg, isOver) {
  const { width, height } = svg.viewBox.baseVal;
  viewport.style.setProperty("--aspect-ratio", width / height);
  viewport.style.setProperty("--board-width", `${width}px`);
  viewport.className = width < height ? "portrait" : "";
  zoomButton.hidden = isOver || svg.getBoundingClientRect().width >= MIN_FITTED_SCALE * width;
  zoomButton.textContent = prefersWholeBoard ? "Zoom in" : "Whole board";
  viewport.classList.toggle("zoomed", !zoomButton.hidden && !prefersWholeBoard);
}

// Centers a magnified board on the element `focus` and the places that it can go, or else on the markers.
function scrollToFocus(svg, focus) {
  const focusedShapes = [...svg.querySelectorAll("[data-spot]")].filter((shape) => shape.dataset.spot === focus);
  const otherSelector = focusedShapes.length ? ".end, .marker.place" : ".marker";
  const shapes = [...focusedShapes, ...viewport.querySelectorAll(otherSelector)];
  const boxes = shapes.map((shape) => shape.getBoundingClientRect());
  if (!boxes.length) return;
  const viewportBox = viewport.getBoundingClientRect();
  function getCenterOffset(start, end) {
    const boxesSum = Math.min(...boxes.map((box) => box[start])) + Math.max(...boxes.map((box) => box[end]));
    return (boxesSum - viewportBox[start] - viewportBox[end]) / 2;
  }
  viewport.scrollBy(getCenterOffset("left", "right"), getCenterOffset("top", "bottom"));
}

export function drawBoard(state, handlers) {
  const { scrollLeft, scrollTop } = viewport;
  viewport.hidden = zoomButton.hidden = state.view.board === null;
  getElement("markers").replaceChildren();
  if (viewport.hidden) return getElement("picture").replaceChildren();
  const svg = parseSvg(state.view.board);
  getElement("picture").replaceChildren(svg);
  applyZoom(svg, state.result !== null);
  viewport.scrollTo(scrollLeft, scrollTop);
  drawMarkers(svg, state, handlers);
  drawPreviews(svg, state.choices, handlers);
  enlargeSvgLabels(svg);
  scrollToFocus(svg, state.view.focus);
}
