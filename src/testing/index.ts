export {
  defineEval,
  type EvalCall,
  type EvalDecision,
  type EvalTask,
  type EvalTrial,
} from './define-eval.js';
export { recordModel } from './record-model.js';
export { replayModel } from './replay-model.js';
export { ScriptedModel, type ScriptedReply } from './scripted-model.js';
export { storeContract, type StoreContractOptions } from './store-contract.js';
