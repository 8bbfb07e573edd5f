// The entry point: it renders the state, sends user actions, and schedules agent moves.

import { StaleRevisionError, callApi, downloadFile } from "./api.js";
import { drawBoard, toggleZoom } from "./board.js";
import { createPanel, drawPanels } from "./cards.js";
import { closeMenu, createButtons } from "./choices.js";
import { clearHints, showHints, showReview } from "./coach.js";
import { drawCommentary } from "./commentary.js";
import { askQuestion } from "./dialogs.js";
import { addClickListener, getElement } from "./dom.js";
import { showHelp } from "./help.js";
import { addSettingListener, getLobbySettings, refreshLobby } from "./lobby.js";
import { clearSelection } from "./selection.js";
import { drawTurn, isAgentTurn } from "./turn.js";

const SLOW_REQUEST_MS = 1500;
const [lobby, pace] = ["lobby", "pace"].map(getElement);
let state = { game: null };
let handlers = null;
let isPaused = sessionStorage.getItem("paused") === "true";
let timer = null;
let requestQueue = Promise.resolve();

function showMessage(message) {
  getElement("message").textContent = message;
}

function setPaused(value) {
  isPaused = value;
  sessionStorage.setItem("paused", isPaused);
}

function createHandlers({ revision }) {
  const oddsCache = new Map();
  function fetchOdds({ action }) {
    if (!oddsCache.has(action)) oddsCache.set(action, callApi("odds", { revision, action }));
    return oddsCache.get(action);
  }
  return { fetchOdds, submitChoice: ({ action }) => sendUpdate("act", { revision, action }) };
}

function showGame() {
  // On a phone, the top of the page has the result, and the start of a new board or sheet.
  if (!lobby.hidden || state.result || getElement("viewport").hidden !== (state.view.board === null)) scrollTo(0, 0);
  lobby.hidden = true;
  getElement("game").hidden = false;
  closeMenu();
  clearSelection();
  clearHints();
  drawTurn(state, isPaused);
  // A pass also has a button, since its frame is easy to miss.
  const buttonChoices = state.choices.filter((choice) => !choice.spot || choice.friendly);
  getElement("buttons").replaceChildren(...createButtons(buttonChoices, handlers));
  const isBoardIdle = state.view.focus === null && buttonChoices.length === state.choices.length;
  getElement("game").classList.toggle("buttons-first", isBoardIdle);
  drawPanels(state, handlers);
  drawBoard(state, handlers);
  drawCommentary(state);
}

async function showLobby() {
  await refreshLobby();
  clearSelection();
  getElement("game").hidden = true;
  getElement("back").hidden = state.game === null;
  lobby.hidden = false;
  scrollTo(0, 0);
}

async function showState(nextState) {
  state = nextState;
  handlers = createHandlers(state);
  document.body.dataset.revision = state.revision;
  if (state.game === null) return showLobby();
  showGame();
  if (state.interlude) {
    getElement("interlude-panel").replaceChildren(createPanel(state.interlude));
    getElement("interlude").showModal();
  }
}

function scheduleAgentMove() {
  clearTimeout(timer);
  if (state.game !== null) drawTurn(state, isPaused);
  const isAgentDue = isAgentTurn(state) && !isPaused && lobby.hidden && !document.querySelector("dialog[open]");
  document.body.ariaBusy = isAgentDue;
  if (isAgentDue) timer = setTimeout(() => sendUpdate("advance"), Number(pace.value));
}

async function runWithNotice(task) {
  showMessage("");
  const noticeTimer = setTimeout(showMessage, SLOW_REQUEST_MS, "Working… A game's first use can take a minute.");
  try {
    await task();
  } finally {
    clearTimeout(noticeTimer);
    showMessage("");
  }
}

// Requests run serially, so a click on Undo waits for an agent's move instead of being rejected as stale.
function enqueueRequest(task = () => {}) {
  clearTimeout(timer);
  document.body.ariaBusy = true;
  const request = (requestQueue = requestQueue
    .then(() => runWithNotice(task))
    .catch(async (error) => {
      if (!(error instanceof StaleRevisionError)) throw error;
      await showState(await callApi("state"));
    })
    .catch((error) => {
      if (isAgentTurn(state)) setPaused(true);
      showMessage(`That did not work: ${error.message}`);
    })
    .then(() => request === requestQueue && scheduleAgentMove()));
}

function sendUpdate(endpoint, body) {
  enqueueRequest(async () => showState(await callApi(endpoint, body ?? { revision: state.revision })));
}

function requestHints() {
  const { revision } = state;
  enqueueRequest(async () => showHints((await callApi("hints", { revision })).hints, state, handlers));
}

function requestReview(replayFile) {
  enqueueRequest(async () => showReview(await callApi("review", replayFile)));
}

function startGame() {
  setPaused(false);
  enqueueRequest(async () => {
    await showState(await callApi("start", { revision: state.revision, settings: getLobbySettings() }));
  });
}

async function confirmAbandon() {
  return !state.in_progress || askQuestion("Give up the game in progress?", "Give it up");
}

// Calls `handler` with the contents of each file that the user picks in the input `id`.
function addFileListener(id, handler) {
  getElement(id).addEventListener("change", async ({ target }) => {
    const contents = target.files[0] && new Blob([await target.files[0].arrayBuffer()]);
    target.value = "";
    if (contents) handler(contents);
  });
}

const clickHandlers = {
  again: () => sendUpdate("restart"),
  back: () => enqueueRequest(showGame),
  help: () => showHelp(state),
  hint: requestHints,
  "lobby-resume": () => getElement("file").click(),
  "open-lobby": () => enqueueRequest(showLobby),
  "open-replay": () => getElement("replay-file").click(),
  replay: () => enqueueRequest(() => downloadFile("replay")),
  restart: async () => (await confirmAbandon()) && sendUpdate("restart"),
  resume: () => getElement("file").click(),
  reveal: () => sendUpdate("reveal"),
  review: () => requestReview(),
  save: () => enqueueRequest(() => downloadFile("save")),
  start: async () => (await confirmAbandon()) && startGame(),
};
for (const [id, handler] of Object.entries(clickHandlers)) addClickListener(getElement(id), handler);

// These are meant to be clicked repeatedly.
getElement("undo").addEventListener("click", () => sendUpdate("undo"));
getElement("zoom").addEventListener("click", () => {
  toggleZoom();
  drawBoard(state, handlers);
});
getElement("pause").addEventListener("click", () => {
  setPaused(!isPaused);
  drawTurn(state, isPaused);
  enqueueRequest();
});

addFileListener("file", async (savedGame) => (await confirmAbandon()) && sendUpdate("resume", savedGame));
addFileListener("replay-file", requestReview);
addSettingListener(() => enqueueRequest(refreshLobby));
getElement("message").addEventListener("click", () => showMessage(""));
for (const dialog of document.querySelectorAll("dialog")) {
  // `close` fires a frame after the dialog has closed, and until then the page must not appear idle.
  dialog.addEventListener("beforetoggle", ({ newState }) => newState === "closed" && (document.body.ariaBusy = true));
  dialog.addEventListener("close", () => enqueueRequest());
}
pace.value = localStorage.getItem("pace") ?? pace.value;
pace.addEventListener("change", () => localStorage.setItem("pace", pace.value));

// A phone's address bar changes the height on every scroll, so only a new width redraws the board.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth && !getElement("game").hidden) drawBoard(state, handlers);
  drawnWidth = innerWidth;
});

enqueueRequest(async () => showState(await callApi("state")));
