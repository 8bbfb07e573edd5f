const getElement = (id) => document.getElementById(id);
const svg = document.querySelector("#stage svg");
const layerContainer = svg.lastElementChild;
const [slider, playButton, commentary] = ["slider", "play", "commentary"].map(getElement);
const commentaryItems = [...commentary.children];

const compressed = Uint8Array.from(atob(getElement("animation").textContent), (byte) => byte.charCodeAt(0));
const decompressed = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"));
const { sprites, frames, durations } = await new Response(decompressed).json();
const lastStep = frames.length - 1;

let currentStep = 0;
let timer = null;
let visibleLayers = new Map();

function createLayer([x, y, spriteIndex]) {
  const group = document.createElementNS(svg.namespaceURI, "g");
  group.setAttribute("transform", `translate(${x} ${y})`);
  group.innerHTML = sprites[spriteIndex];
  return group;
}

// Unchanged layers stay in the DOM, since rebuilding them makes the slider stutter.
function drawFrame({ label, layers }) {
  const nextLayers = new Map(layers.map((layer) => [`${layer}`, visibleLayers.get(`${layer}`) ?? createLayer(layer)]));
  for (const [key, group] of visibleLayers) if (!nextLayers.has(key)) group.remove();
  [...nextLayers.values()].forEach((group, index) => {
    const existing = layerContainer.children[index] ?? null;
    if (existing !== group) layerContainer.insertBefore(group, existing);
  });
  svg.setAttribute("aria-label", label);
  visibleLayers = nextLayers;
}

function showStep(step) {
  commentaryItems[currentStep].removeAttribute("aria-current");
  currentStep = Math.max(0, Math.min(step, lastStep));
  commentaryItems[currentStep].setAttribute("aria-current", "step");
  drawFrame(frames[currentStep]);
  slider.value = currentStep;
  getElement("counter").value = `${currentStep} / ${lastStep}`;
  const { offsetTop, offsetHeight } = commentaryItems[currentStep];
  commentary.scrollTop = offsetTop + (offsetHeight - commentary.clientHeight) / 2;
}

function pausePlayback() {
  clearTimeout(timer);
  timer = null;
  playButton.textContent = "Play";
}

function playFromStep(step) {
  showStep(step);
  if (currentStep === lastStep) return pausePlayback();
  playButton.textContent = "Pause";
  timer = setTimeout(playFromStep, durations[currentStep] / getElement("speed").value, currentStep + 1);
}

function seekToStep(step) {
  pausePlayback();
  showStep(step);
}

function togglePlayback() {
  if (timer === null) playFromStep(currentStep === lastStep ? 0 : currentStep + 1);
  else pausePlayback();
}

const stepBackward = () => seekToStep(currentStep - 1);
const stepForward = () => seekToStep(currentStep + 1);
const keyHandlers = {
  ArrowLeft: stepBackward,
  ArrowRight: stepForward,
  Home: () => seekToStep(0),
  End: () => seekToStep(lastStep),
  " ": togglePlayback,
};

playButton.onclick = togglePlayback;
getElement("back").onclick = stepBackward;
getElement("next").onclick = stepForward;
slider.oninput = () => seekToStep(slider.valueAsNumber);
commentaryItems.forEach((item, step) => (item.onclick = () => seekToStep(step)));
document.onkeydown = (event) => {
  if (!(event.key in keyHandlers) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keyHandlers[event.key]();
};
showStep(slider.valueAsNumber);
