// Choices that end at a point of the picture: a faint path for each, and selection of the end nearest the pointer.

import { createSvgElement, getElement, isTouchInput } from "./dom.js";
import { clearSelection, selectChoice, showPreview } from "./selection.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const MAX_POINTER_DISTANCE = 26; // in SVG units, from the end of a route
const TOOLTIP_GAP = 36; // in pixels, between the routes and their tooltip

function createEndMarker({ preview, harmful, risky }) {
  const [x, y] = preview.end;
  const outline = risky ? "m0-5 5 5-5 5-5-5z" : "m0-3.5a3.5 3.5 0 1 0 .01 0z";
  return createSvgElement("path", harmful ? "end harmful" : "end", { d: `M${x} ${y}${outline}` });
}

// Route ends are too close together for separate buttons, so the pointer selects the nearest one.
function findNearestRoute(svg, routes, { clientX, clientY }) {
  const point = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  const getDistance = ({ preview }) => Math.hypot(preview.end[0] - point.x, preview.end[1] - point.y);
  const nearbyRoutes = routes.filter((route) => getDistance(route) < MAX_POINTER_DISTANCE);
  return nearbyRoutes.sort((a, b) => getDistance(a) - getDistance(b))[0] ?? null;
}

export function drawPreviews(svg, choices, handlers) {
  const routes = choices.filter((choice) => choice.preview?.end);
  const routeLayer = createSvgElement("g", "routes", { "pointer-events": "none" });
  for (const { preview, harmful } of routes) {
    routeLayer.append(createSvgElement("path", harmful ? "route harmful" : "route", { d: preview.route }));
  }
  routeLayer.append(...routes.map(createEndMarker));
  svg.append(routeLayer, createSvgElement("g", "preview", { "pointer-events": "none" }));
  getElement("picture").classList.toggle("routed", routes.length > 0);
  if (!routes.length) return;

  let hoveredChoice = null;
  function setHoveredChoice(choice) {
    if (choice === hoveredChoice) return;
    hoveredChoice = choice;
    svg.classList.toggle("aiming", choice !== null);
    showPreview(choice);
    const box = routeLayer.getBoundingClientRect();
    if (choice) showTooltip({ box, gap: TOOLTIP_GAP, choices: [choice], fetchOdds: handlers.fetchOdds });
    else hideTooltip();
  }
  svg.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse") setHoveredChoice(findNearestRoute(svg, routes, event));
  });
  svg.addEventListener("pointerleave", () => setHoveredChoice(null));
  // A token under the route ends must not replace the route's tooltip with its own.
  const suppressHover = (event) => hoveredChoice && event.target !== svg && event.stopPropagation();
  for (const type of ["pointerenter", "pointerleave"]) svg.addEventListener(type, suppressHover, true);
  function handleClick(event) {
    const choice = findNearestRoute(svg, routes, event);
    const box = new DOMRect(event.clientX, event.clientY, 0, MAX_POINTER_DISTANCE);
    if (choice) selectChoice(choice, event, box, handlers);
    else if (isTouchInput()) clearSelection();
  }
  svg.addEventListener("click", handleClick, true);
}
