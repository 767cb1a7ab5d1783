// The query names the route, and the path plays no part. So the console works wherever it is mounted,
// and behind a proxy that rewrites paths.
import { Refusal } from '../core/http/refusal.js';
import { auditCsv } from './audit-csv.js';
import { auditPage } from './audit-log.js';
import { decideRequest, findFate, findSchema } from './decisions.js';
import { inbox } from './inbox.js';
import { listOutcomes, reconcile, settleOutcome } from './outcomes.js';
import { page, pageScript, pageStyles } from './serve-page.js';
import type { Standing } from './staff.js';
import { listSwitches, turnSwitch } from './switches.js';
import type { Visit } from './visit.js';

export interface Route {
  readonly needs: Standing;
  /** Anything but a `Response` is sent as JSON. */
  readonly answer: (visit: Visit) => unknown;
  readonly isPage?: true;
}

const ROUTES = new Map<string, Route>([
  ['GET ', { needs: 'staff', answer: page, isPage: true }],
  ['GET script', { needs: 'staff', answer: pageScript }],
  ['GET styles', { needs: 'staff', answer: pageStyles }],
  ['GET inbox', { needs: 'staff', answer: inbox }],
  ['GET request', { needs: 'staff', answer: findFate }],
  ['GET schema', { needs: 'staff', answer: findSchema }],
  ['POST decide', { needs: 'staff', answer: decideRequest }],
  ['GET outcomes', { needs: 'operator', answer: listOutcomes }],
  ['POST settle', { needs: 'operator', answer: settleOutcome }],
  ['POST reconcile', { needs: 'operator of all tenants', answer: reconcile }],
  ['GET audit', { needs: 'operator', answer: auditPage }],
  ['GET audit.csv', { needs: 'operator', answer: auditCsv }],
  ['GET switches', { needs: 'operator of all tenants', answer: listSwitches }],
  ['POST switch', { needs: 'operator of all tenants', answer: turnSwitch }],
]);

const NOWHERE: Route = {
  needs: 'staff',
  answer() {
    throw new Refusal(404, 'There is nothing here.');
  },
};

export function routeOf(method: string, query: URLSearchParams): Route {
  const verb = method === 'HEAD' ? 'GET' : method;
  return ROUTES.get(`${verb} ${query.get('console') ?? ''}`) ?? NOWHERE;
}
