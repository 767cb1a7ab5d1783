export {
  defineEval,
  type EvalCall,
  type EvalDecision,
  type EvalTask,
  type EvalTrial,
} from './define-eval.js';
export { recordModel } from './record-model.js';
export type { RecordingOptions } from './recording.js';
export { replayModel, type ReplayOptions } from './replay-model.js';
export { ScriptedModel, type ScriptedReply, type Script } from './scripted-model.js';
export { storeContract, type StoreContractOptions } from './store-contract.js';
