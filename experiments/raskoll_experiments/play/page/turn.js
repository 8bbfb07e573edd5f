// The turn's status and the tools.

import { getElement } from "./dom.js";

export function isAgentTurn({ game, player, seats }) {
  return game !== null && player !== null && seats[player].agent !== null;
}

function formatHeadline({ seats, player, result, handover }) {
  if (result) return result;
  const { name, agent } = seats[player];
  if (agent !== null) return `${name} (${agent}) to play`;
  return handover === null ? `Your turn, ${name}` : `Pass the screen to ${name}`;
}

export function drawTurn(state, isPaused) {
  const isWaiting = isAgentTurn(state);
  document.title = state.title;
  getElement("turn").className = state.result ? "over" : isWaiting ? "waiting" : "yours";
  getElement("status").textContent = state.view.status;
  getElement("lineup").textContent = state.lineup;
  getElement("headline").textContent = formatHeadline(state);
  getElement("prompt").textContent = isWaiting ? (isPaused ? "Paused." : "Thinking…") : state.prompt;
  getElement("reveal").hidden = state.handover === null;
  getElement("reveal").textContent = `I am ${state.seats[state.handover]?.name}: show my hand`;
  getElement("result").hidden = !state.result;
  getElement("review").hidden = !state.can_review;
  getElement("hint").disabled = !state.choices.length;
  getElement("undo").disabled = !state.can_undo;
  getElement("hint").hidden = getElement("undo").hidden = state.viewer === null;
  getElement("pause").textContent = isPaused ? "Continue" : "Pause";
  getElement("pause").hidden = getElement("pacing").hidden = state.seats.every((seat) => seat.agent === null);
}
