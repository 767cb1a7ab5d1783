// The people around an app that runs a plan: customers, approvers and an operator.
import { createWorker, MemoryStore, type Job, type Store, type UnknownOutcome } from 'decotool';
import { later } from '../worker/kit.js';
import { faultsInPlan, readLog } from './audit-rules.js';
import { faultyStore, type Fault } from './faulty-store.js';
import { Ledger, type Told } from './job-ledger.js';
import { allOf, childrenIn, hasUndo, named, type Work } from './job-plans.js';
import { ARGS, BUDGET, orderOf, startProcess, toldBy, type Outside } from './job-process.js';

/** With a worker, the customer sends one message, and nobody resumes or reconciles anything. */
export const DRIVERS = ['an agent', 'repeated calls', 'a worker'] as const;
export type Driver = (typeof DRIVERS)[number];

export const ACTIONS = [
  'go on',
  'approve',
  'deny',
  'edit',
  'cancel',
  'resume the job',
  'new message',
  'prune',
  'reconcile',
  'resolve',
  'delete the session',
  'answer',
  'answer wrongly',
  'wait',
  'work',
] as const;
export type Action = (typeof ACTIONS)[number];

export interface Event {
  action: Action;
  order: string;
  /** Chooses among approvals, questions or unknown outcomes. */
  pick?: number;
  /** Counted from the event's first store operation, or from its first effect. */
  fault?: (Fault & { followsEffect?: boolean }) | undefined;
  /** What another process does, once the event has made this many store operations. */
  meanwhile?: { after: number; action: Action } | undefined;
}

type App = Awaited<ReturnType<typeof startProcess>>;
type Process = App & { faulty: ReturnType<typeof faultyStore>; fault: Fault };

interface Order {
  /** Whether its customer has stopped asking. */
  isOver?: boolean;
  hasJob?: boolean;
  /** Whether a result may have been sent, and lost with its process. */
  mayBeAnswered?: boolean;
  isSettledByHand?: boolean;
  /** Whether its run has thrown to the customer. A worker leaves such a run to them. */
  hasThrown?: boolean;
  isDeleted?: boolean;
  last?: Told;
}

const ROUNDS = 40;
/** All rounds take under a minute, after which a worker would find a paused run that nothing had woken. */
const WAIT_MS = 1300;
const PRINCIPAL = { id: 'ann' };
const scopeOf = (session: string) => ({ session, principal: PRINCIPAL });
const isPending = ({ code }: Told) =>
  ['APPROVAL_REQUIRED', 'INPUT_REQUIRED', 'IN_PROGRESS', 'OUTCOME_UNKNOWN', 'STATE_ERROR'].includes(
    code,
  );

export class JobWorld implements Outside {
  readonly plan: Work;
  readonly ledger = new Ledger();
  readonly tried = new Set<string>();
  /** What happened, to show beside a violation. */
  readonly history: string[] = [];
  readonly orders = new Map<string, Order>();
  /** The unknown outcomes that a person has had to settle. */
  readonly resolved: string[] = [];
  readonly #decided = new Set<string | undefined>();
  readonly #verdicts = new Map<string, boolean>();
  readonly #hasPaused = new Set<string>();
  /** Each answer names a slot of its own. */
  #slots = 0;
  process!: Process;
  /** A process whose store never fails. */
  office!: App;

  private constructor(
    plan: Work,
    readonly driver: Driver,
    readonly store: Store,
    readonly heard: Set<string> | undefined,
  ) {
    this.plan = named(plan);
  }

  static async start(plan: Work, driver: Driver, store: Store = new MemoryStore(), audit = false) {
    const world = new JobWorld(plan, driver, store, audit ? new Set() : undefined);
    world.office = await startProcess(world, store, () => false);
    await world.#restart();
    return world;
  }

  hear(order: string, name: string, told: Told): void {
    const work = this.#find(name);
    if (!work) return;
    this.history.push(`  ${order}: ${name} gave ${told.code}`);
    // A repeated call that can't read the store can't know of its job, and speaks only for itself.
    const isBlind = work === this.plan && this.driver === 'repeated calls';
    // After a crash, middleware sees a call's stored request again, before the run takes in its decision.
    const isReplayed = this.#decided.has(told.approvalId);
    if (!isReplayed && !(isBlind && told.code === 'STATE_ERROR' && this.#isHit()))
      this.ledger.judge(order, work, told);
    if (work === this.plan && !isPending(told)) this.#order(order).last = told;
  }

  /** Makes one of the process's coming store operations go wrong. */
  plant({ at, kind }: Fault): void {
    const { fault, faulty } = this.process;
    Object.assign(fault, { kind, at: faulty.operations.length + at });
  }

  async play(event: Event): Promise<void> {
    const { action, order, fault, meanwhile } = event;
    const { faulty } = this.process;
    later(1);
    const from = faulty.operations.length;
    let other: Promise<unknown> | undefined;
    if (fault?.followsEffect) this.ledger.onNextEffect = () => this.plant(fault);
    else if (fault) this.plant(fault);
    faulty.onOperation = () => {
      if (faulty.operations.length - from !== meanwhile?.after) return;
      this.history.push(`  meanwhile: ${meanwhile.action}`);
      other = this.#act(this.office, { ...event, action: meanwhile.action }).catch((error: Error) =>
        this.#rejected(error, false),
      );
    };
    this.history.push(`${order}: ${action}`);
    const isHit = () => this.process.fault.at >= from && this.#isHit();
    await Promise.race([
      this.#act(this.process, event)
        .catch((error: Error) => this.#rejected(error, isHit()))
        .then(this.process.idle),
      faulty.died,
    ]);
    faulty.onOperation = this.ledger.onNextEffect = undefined;
    if (isHit()) {
      const { at, kind } = this.process.fault;
      this.history.push(`  ${faulty.operations[at]}: ${kind}`);
    }
    if (faulty.dead) await faulty.died.then(() => this.#restart());
    if (fault) this.process.fault.at = -1;
    await other?.then(this.office.idle);
    await this.#look();
  }

  /** Everyone does their part until nothing is left, and then the books are checked. */
  async finish(): Promise<void> {
    const { tools } = this.office;
    const hasWorker = this.driver === 'a worker';
    const hasSleep = allOf(this.plan).some(({ kind }) => kind === 'sleep');
    for (let round = 0; ; round++) {
      const unknown = await tools.unknownOutcomes();
      const approvals = await tools.pendingApprovals();
      const questions = await tools.pendingQuestions();
      const open = (await tools.listJobs()).filter(({ status }) => status !== 'finished');
      const asking = [...this.orders].flatMap(([order, { isOver }]) => (isOver ? [] : order));
      if ([unknown, approvals, questions, open, asking].flat().length === 0) break;
      if (round === ROUNDS) {
        const left = JSON.stringify({ unknown, approvals, questions, open, asking });
        return this.ledger.require(false, `the work never ends: ${left}`);
      }
      for (const one of approvals) await this.play({ action: 'approve', order: orderOf(one) });
      for (const one of questions) await this.play({ action: 'answer', order: orderOf(one) });
      if (round > 0 && (hasWorker || hasSleep)) later(WAIT_MS);
      if (hasWorker) await this.play({ action: 'work', order: 'all' });
      for (const order of asking) await this.play({ action: 'go on', order });
      for (const order of new Set(open.map(orderOf))) {
        // Two jobs can each hold a key that the other waits for.
        const isStuck = round > ROUNDS / 2 && new Set(open.map(orderOf)).size > 1;
        if (isStuck || !hasWorker)
          await this.play({ action: isStuck ? 'cancel' : 'resume the job', order });
      }
      for (const one of unknown) {
        if (!hasWorker) await this.play({ action: 'reconcile', order: orderOf(one) });
        await this.play({ action: 'resolve', order: orderOf(one), pick: round });
      }
    }
    for (const order of this.orders.keys()) {
      this.#checkOrder(order);
      await this.#checkLateResult(order);
    }
  }

  /** Checks the budgets, and that pruning leaves nothing of any job. */
  async close(): Promise<void> {
    const { tools } = this.office;
    for (const work of allOf(this.plan)) if (work.budget) await this.#checkBudget(work);
    if (this.heard) await this.#checkLog(this.heard);
    later(1);
    await tools.prune({ olderThanMs: 0, auditOlderThanMs: this.heard && 0 });
    const kinds = ['claim', 'receipt', 'approval', 'decision', 'conversation', 'state'] as const;
    const left = (await Promise.all(kinds.map((kind) => this.store.list({ kind }))))
      .flat()
      .filter(({ group }) => !group.startsWith('budget:'))
      // The wake-up of a job above a sub-agent stays for a week, since that job could be in another store.
      .filter(({ value }) => !JSON.stringify(value).includes('"isAbove":true'))
      .map(({ kind, group, key }) => `${kind} ${group} ${key}`);
    this.ledger.require(left.length === 0, `records are left for good: ${left.join(', ')}`);
  }

  /** The first violation, with what led to it. */
  get report(): string | undefined {
    const [first] = this.ledger.violations;
    return first && [first, ...this.history.slice(0, 80)].join('\n');
  }

  async #act(app: App, { action, order, pick = 0 }: Event): Promise<unknown> {
    const { tools, agent } = app;
    const scope = scopeOf(order);
    const among = <Item extends { session: string }>(items: Item[]): Item | undefined => {
      const own = items.filter((item) => orderOf(item) === order);
      return own[pick % own.length];
    };
    switch (action) {
      case 'go on':
        if (this.#order(order).isOver) return;
        return this.driver === 'repeated calls'
          ? this.#repeat(app, order)
          : this.#converse(app, order);
      case 'approve':
      case 'edit':
      case 'deny': {
        const approval = among(await this.office.tools.pendingApprovals());
        if (!approval) return;
        const { id, tool } = approval;
        this.history.push(`  ${action} ${tool}`);
        this.#decided.add(id);
        if (action === 'deny') return tools.decide(id, { approve: false });
        const args = action === 'edit' ? { task: 'Go, with care.' } : undefined;
        this.ledger.approved.add(`${order} ${tool} ${JSON.stringify(args ?? approval.args)}`);
        return tools.decide(id, { approve: true, args });
      }
      case 'answer':
      case 'answer wrongly': {
        const asked = among(await this.office.tools.pendingQuestions());
        if (!asked) return;
        const isForeign = action === 'answer wrongly' && pick % 2 === 1;
        const slot = action === 'answer' ? ++this.#slots : isForeign ? -1 : 0;
        const principal = isForeign ? { id: 'eve' } : PRINCIPAL;
        const { code } = toldBy(await tools.answer(asked.id, { slot }, { principal }));
        this.history.push(`  ${asked.question} answered with ${slot}: ${code}`);
        // Where the method's own rule can't be reached, the next pass is the one to refuse 0.
        if (code === 'ok' && slot !== 0) this.ledger.answered(order, asked.question, slot);
        return;
      }
      case 'wait':
        return later(WAIT_MS);
      case 'work':
        return createWorker({ tools, agent }).runDue();
      case 'cancel':
      case 'resume the job': {
        const jobs = await this.office.tools.listJobs();
        const open = jobs.filter((one) => one.status !== 'finished' && orderOf(one) === order);
        // A job that a sub-agent has left open is resumed once that sub-agent has ended.
        const id = (open.find(({ tool }) => tool === this.plan.name) ?? among(open))?.id;
        return id && (action === 'cancel' ? tools.cancelJob(id) : tools.resumeJob(id));
      }
      case 'new message':
        if (this.driver === 'repeated calls') return;
        this.#order(order).hasJob = true;
        return this.#asCustomer(order, agent.run('Stop.', scope));
      case 'prune':
        return tools.prune({ olderThanMs: 0 });
      case 'reconcile':
        return tools.reconcile();
      case 'resolve': {
        const unknown = among(await this.office.tools.unknownOutcomes());
        return unknown && this.#resolve(app, unknown, pick % 2 === 0);
      }
      case 'delete the session':
        Object.assign(this.#order(order), { isOver: true, isDeleted: true });
        return tools.deleteSession(scope);
    }
  }

  async #converse({ agent }: App, session: string): Promise<void> {
    const order = this.#order(session);
    const scope = scopeOf(session);
    const group = JSON.stringify([null, PRINCIPAL.id, session]);
    const hasBegun = (await this.store.list({ kind: 'conversation', group })).length > 0;
    if (!hasBegun && order.hasJob) return void (order.isOver = true);
    if (hasBegun && this.driver === 'a worker' && !order.hasThrown)
      return void (order.isOver = await this.#hasLastWord(session));
    const run = await this.#asCustomer(
      session,
      hasBegun ? agent.resume(scope) : agent.run('Go.', scope),
    );
    for (const result of run.results) this.ledger.judge(session, this.plan, toldBy(result));
    order.isOver ||= run.status !== 'paused' && !run.pendingJobs?.length;
  }

  async #asCustomer<Run>(session: string, running: Promise<Run>): Promise<Run> {
    const order = this.#order(session);
    order.hasThrown = false;
    return running.catch((error: unknown) => {
      order.hasThrown = true;
      throw error;
    });
  }

  /** What a customer who only reads the chat can tell: the model has spoken, and no result is to follow. */
  async #hasLastWord(session: string): Promise<boolean> {
    const last = (await this.office.agent.history(scopeOf(session))).at(-1);
    const { isAwaited } = await this.#lateResults(session);
    return last?.role === 'assistant' && !last.toolCalls?.length && !isAwaited;
  }

  async #lateResults(session: string) {
    const history = await this.office.agent.history(scopeOf(session));
    const results = history.filter((message) => message.role === 'tool');
    const codeOf = ({ success, content }: (typeof results)[number]): string =>
      success ? 'ok' : JSON.parse(content).error.code;
    const codes = results.filter(({ late }) => late).map(codeOf);
    // A job may also end with an outcome that is unknown.
    const finals = codes.filter((code) => !isPending({ code }));
    const isPromised = results.some((one) => codeOf(one) === 'IN_PROGRESS' && one.jobId);
    const job = await this.#jobOf(session);
    const ending = job?.result && toldBy(job.result).code;
    const isTold = finals.length > 0 || (!!ending && codes.at(-1) === ending);
    return { finals, ending, isAwaited: isPromised && !isTold };
  }

  /** The result of a job that a run has left behind comes once, and is the job's own. */
  async #checkLateResult(session: string): Promise<void> {
    if (this.driver === 'repeated calls' || this.#order(session).isDeleted) return;
    const { finals, ending, isAwaited } = await this.#lateResults(session);
    this.ledger.require(!isAwaited, `${session}: its late result never came`);
    this.ledger.require(finals.length <= 1, `${session}: its late result came twice`);
    if (finals[0] && ending && !this.#order(session).isSettledByHand)
      this.ledger.require(finals[0] === ending, `${session}: ${ending} came late as ${finals[0]}`);
  }

  /** The customer repeats the call only for as long as that is promised to join its job. */
  async #repeat({ tools }: App, session: string): Promise<void> {
    const order = this.#order(session);
    const job = await this.#jobOf(session);
    const isGone = job ? job.status === 'finished' && order.mayBeAnswered : order.hasJob;
    if (isGone) return void (order.isOver = true);
    // A sub-agent is joined only once it has paused.
    if (job && this.plan.kind === 'agent' && !this.#hasPaused.has(session)) {
      order.isOver ||= job.status === 'finished';
      await tools.resumeJob(job.id);
      return;
    }
    order.mayBeAnswered = true;
    const told = toldBy(await tools.call(this.plan.name, ARGS, scopeOf(session)));
    // A job may end with any code of its child's.
    order.mayBeAnswered = (await this.#jobOf(session))?.status === 'finished';
    order.isOver ||= !isPending(told);
  }

  /** An open job keeps the receipts of the children that it could undo. */
  async #forgetPruned(): Promise<void> {
    const effects = [...this.ledger.effects];
    const undoable = this.plan.kind === 'job' ? childrenIn(this.plan.body).filter(hasUndo) : [];
    for (const effect of effects)
      effect.isForgotten ||= !undoable.some(({ name }) => name === effect.name);
    for (const effect of effects)
      effect.isForgotten ||=
        ((await this.#jobOf(effect.order))?.status ?? 'finished') === 'finished';
  }

  /** The operator looks in the ledger. They may keep a job that is partly done, or undo the rest. */
  async #resolve({ tools }: App, unknown: UnknownOutcome, keeps: boolean): Promise<void> {
    const order = orderOf(unknown);
    const name = unknown.step ?? unknown.tool;
    const work = this.#find(name);
    let happened = work
      ? this.ledger.hasRun(order, work)
      : this.ledger.hasUndone(order, name.slice('undo_'.length));
    if (work?.kind === 'agent') {
      // A job that it has left open may yet have an effect.
      const names = allOf(work)
        .slice(1)
        .map((one) => one.name);
      happened ||= (await this.office.tools.listJobs()).some(
        (job) => orderOf(job) === order && job.status !== 'finished' && names.includes(job.tool),
      );
    }
    if (work?.kind === 'job') {
      // They stand by what they did, if the store didn't take their first answer.
      const id = `${order} ${name}`;
      if (!this.#verdicts.has(id))
        this.#verdicts.set(id, keeps || allOf(work).some(({ kind }) => kind === 'agent'));
      happened = this.#verdicts.get(id)!;
      if (!happened) this.ledger.undoByHand(order, work);
    }
    if (work === this.plan) this.#order(order).isSettledByHand = true;
    this.history.push(`  ${name} happened: ${happened}`);
    this.resolved.push(name);
    await tools.resolveOutcome(unknown.id, { happened, result: 'Done.' });
  }

  /** Notes each job's result before it can be erased. */
  async #look(): Promise<void> {
    const jobs = await this.office.tools.listJobs();
    for (const [session, order] of this.orders) {
      const own = jobs.filter((one) => one.session === session && one.tool === this.plan.name);
      this.ledger.require(own.length <= 1, `${session}: one order has started two jobs`);
      if (own[0]) order.hasJob = true;
      if (own[0]?.status === 'waiting') this.#hasPaused.add(session);
      if (own[0]?.result) order.last = toldBy(own[0].result);
    }
  }

  /** A job is finished, undone, or has been put before a person. */
  #checkOrder(session: string): void {
    const { plan, ledger } = this;
    const { last, isSettledByHand } = this.#order(session);
    if (last) ledger.judge(session, plan, last);
    if (plan.kind === 'agent' || ledger.standing(session, plan).length === 0) return;
    if (last?.code === 'ok' || isSettledByHand) return;
    const needsListing =
      plan.once || childrenIn(plan.body).some((one) => hasUndo(one) && ledger.hasRun(session, one));
    ledger.require(
      last?.code === 'PARTLY_DONE' && !needsListing,
      `${session}: it ended with ${last?.code}, neither finished, undone nor listed`,
    );
  }

  async #checkLog(heard: Set<string>): Promise<void> {
    const { entries, unheard } = await readLog(this.office.tools, heard);
    this.ledger.require(unheard.length === 0, `onEntry never got ${JSON.stringify(unheard)}`);
    for (const order of this.orders.keys())
      this.ledger.violations.push(...faultsInPlan(entries, this.ledger, this.plan, order));
  }

  async #checkBudget(work: Work): Promise<void> {
    const spend = (amount: number) =>
      this.office.tools.call(`spend_${work.name}`, { amount }, scopeOf('audit'));
    let charged = 0;
    while (!(await spend(BUDGET - charged)).success) charged++;
    const orders = [...this.orders];
    const least = orders.filter(([order]) => this.ledger.standing(order, work).length > 0).length;
    const isFree = ([, { last }]: [string, Order]) =>
      work === this.plan && work.kind === 'job' && /REFUSED|CANCELLED/.test(last?.code ?? '');
    // A plain call that was cut short stays charged, though it may then run again.
    const most = work.body || work.once ? orders.filter((one) => !isFree(one)).length : BUDGET;
    this.ledger.require(
      charged >= least && charged <= most,
      `${work.name} was charged ${charged} times, and not ${least} to ${most}`,
    );
  }

  async #restart(): Promise<void> {
    const fault: Fault = { at: -1, kind: 'fails' };
    const faulty = faultyStore(this.store, fault);
    // A manager's `prune` may still fail after the store's has erased the receipts.
    const prune: Store['prune'] = (age) =>
      faulty.store.prune(age).finally(() => this.#forgetPruned());
    const app = await startProcess(this, { ...faulty.store, prune }, () => faulty.dead);
    this.process = { ...app, faulty, fault };
  }

  #rejected(error: Error, isHit: boolean): void {
    this.history.push(`  rejected: ${error.message}`);
    // Whatever was found in a list may be gone by the time that someone acts on it.
    const isGone = /no (approval|job|unknown outcome) has the id|has no conversation/.test(
      error.message,
    );
    this.ledger.require(isHit || isGone, `a method rejected with ${error.stack}`);
  }

  #isHit(): boolean {
    const { fault, faulty } = this.process;
    return fault.at >= 0 && fault.at < faulty.operations.length;
  }

  async #jobOf(session: string): Promise<Job | undefined> {
    const jobs = await this.office.tools.listJobs();
    return jobs.find((one) => one.session === session && one.tool === this.plan.name);
  }

  #find(name: string): Work | undefined {
    return allOf(this.plan).find((work) => work.name === name);
  }

  #order(session: string): Order {
    if (!this.orders.has(session)) this.orders.set(session, {});
    return this.orders.get(session)!;
  }
}
