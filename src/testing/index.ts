export { ScriptedModel, type ScriptedReply } from './scripted-model.js';
