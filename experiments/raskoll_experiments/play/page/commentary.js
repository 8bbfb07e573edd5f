// The commentary. It follows new lines unless the user has scrolled back.

import { createElement, getElement } from "./dom.js";

const SCROLL_TOLERANCE_PX = 8;
const list = getElement("commentary");
let isFollowing = true;
let lastScrollTop = 0;

const isAtEnd = () => list.scrollHeight - list.scrollTop - list.clientHeight < SCROLL_TOLERANCE_PX;

// A change of the list's height also moves its end, so only scrolling upwards stops the following.
function updateFollowing() {
  isFollowing = isAtEnd() || (isFollowing && list.scrollTop >= lastScrollTop);
  lastScrollTop = list.scrollTop;
}

function followNewLines() {
  if (isFollowing) list.scrollTop = list.scrollHeight;
  lastScrollTop = list.scrollTop;
}

function createItem({ text, dice }) {
  const item = createElement("li", "", text);
  if (dice.length) item.dataset.dice = dice.join(" ");
  return item;
}

// Unchanged lines stay in the DOM.
export function drawCommentary({ commentary, viewer }) {
  updateFollowing();
  const firstChangedIndex = commentary.findIndex((line, index) => list.children[index]?.textContent !== line.text);
  const unchangedCount = firstChangedIndex < 0 ? commentary.length : firstChangedIndex;
  while (list.children.length > unchangedCount) list.lastChild.remove();
  list.append(...commentary.slice(unchangedCount).map(createItem));
  const firstRecentStep = commentary.findLast((line) => viewer === null || line.seat === viewer)?.step ?? 0;
  commentary.forEach((line, index) => {
    list.children[index].classList.toggle("recent", line.step >= firstRecentStep);
    list.children[index].classList.toggle("own", viewer !== null && line.seat === viewer);
  });
  followNewLines();
}

list.addEventListener("scroll", updateFollowing);
new ResizeObserver(followNewLines).observe(list);
