import type { Question, ToolManager } from '../index.js';
import { callerOf } from './callers.js';
import { type Outcome, outcomeOf } from './outcome-view.js';
import type { QuestionView } from './page/protocol.js';
import { visibleJson } from '../views/visible-json.js';

export async function questionViews(manager: ToolManager): Promise<QuestionView[]> {
  return (await manager.pendingQuestions()).map((one) => ({
    id: one.id,
    tool: one.tool,
    question: one.question,
    schema: one.schema,
    data: one.data === undefined ? undefined : visibleJson(one.data, 2),
    refusal: one.refusal,
    caller: callerOf(one),
    expiresAt: one.expiresAt.getTime(),
  }));
}

/** Answers as the user who was asked. If the answer is stored, it gives the question too. */
export async function answerQuestion(
  manager: ToolManager,
  id: string,
  text: string,
): Promise<{ outcome: Outcome; answered?: Question }> {
  const question = (await manager.pendingQuestions()).find((one) => one.id === id);
  if (!question) return { outcome: CLOSED };
  const result = await manager.answer(id, text, { principal: question.principal });
  const outcome = outcomeOf(result, undefined, question.principal);
  return result.success ? { outcome, answered: question } : { outcome };
}

const CLOSED: Outcome = {
  code: 'CLOSED',
  success: false,
  content: '',
  repairs: [],
  message: 'Someone else answered first, or the question expired or was withdrawn.',
};
