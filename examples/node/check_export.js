// Runs an exported policy on its samples, and exits with status 1 if it disagrees with the Python agent.
// Usage: node check_export.js EXPORT_DIRECTORY

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { InferenceSession, Tensor } from "onnxruntime-web";

const LOGIT_TOLERANCE = 1e-3;

const readExportFile = (name) => readFile(join(process.argv[2], name));
const policyInterface = JSON.parse(await readExportFile("interface.json"));
const { samples } = JSON.parse(await readExportFile("samples.json"));
const session = await InferenceSession.create(await readExportFile("policy.onnx"));

async function chooseAction(features, actionMask) {
  const { action, logits } = await session.run({
    features: new Tensor("float32", features.flat(Infinity), [1, ...policyInterface.feature_shape]),
    action_mask: new Tensor("float32", actionMask, [1, actionMask.length]),
  });
  return { action: Number(action.data[0]), logits: logits.data };
}

let matchCount = 0;
for (const sample of samples) {
  const { action, logits } = await chooseAction(sample.features, sample.action_mask);
  const isActionValid = policyInterface.is_deterministic ? action === sample.action : sample.action_mask[action] === 1;
  if (isActionValid && sample.logits.every((logit, index) => Math.abs(logit - logits[index]) < LOGIT_TOLERANCE)) {
    matchCount += 1;
  } else {
    console.log(`got ${policyInterface.actions[action]}, expected ${policyInterface.actions[sample.action]}`);
    process.exitCode = 1;
  }
}
console.log(`${matchCount} of ${samples.length} samples agree`);
