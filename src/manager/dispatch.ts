import { cancelReservation, type Answer, type Call } from './call.js';
import { runMiddleware } from './middleware.js';
import { runPipeline } from './pipeline.js';
import { placeFor } from './transaction.js';

/**
 * Starts a call. One that has state takes its place in the queue first, so that a slow middleware
 * or validator can't change the order of the calls on that state.
 */
export function dispatch(call: Call): Answer {
  const run = call.batch.runtime.middleware.length > 0 ? runMiddleware : runPipeline;
  const state = call.tool?.spec.state;
  if (!state) return run(call);

  const place = placeFor(call, state.key);
  const reservation: Call['reservation'] = (call.reservation = { place });
  const answer = place.own(() => run(call));
  if (!reservation.place) return answer;
  return Promise.resolve(answer).finally(() => cancelReservation(call));
}
