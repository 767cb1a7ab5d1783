import { ConfigError } from '../core/errors.js';
import { copyJson } from '../core/json.js';
import { isRecord, type Json } from '../core/types.js';

/** The version of the records that the manager and the agent write. */
const RECORD_VERSION = 1;
/** The version of what belongs to a job. 0.2.0 would mishandle it, and so refuses it. */
const JOB_VERSION = 1.1;

/** Wraps a record's body with its format version. */
export function toRecord<Body>(body: Body): Json {
  return { version: RECORD_VERSION, body: body as Json };
}

/** The same for what belongs to a job. Absent fields are left out, since a store takes only JSON. */
export function toJobRecord<Body>(body: Body): Json {
  return { version: JOB_VERSION, body: copyJson(body)! };
}

/** Unwraps a record, and refuses one that a newer release wrote. */
export function fromRecord<Body>(record: Json): Body;
export function fromRecord<Body>(record: Json | undefined): Body | undefined;
export function fromRecord<Body>(record: Json | undefined): Body | undefined {
  if (record === undefined) return undefined;
  const version = isRecord(record) ? record.version : undefined;
  if (version === RECORD_VERSION || version === JOB_VERSION)
    return (record as { body: Json }).body as Body;
  throw new ConfigError(
    `The store holds a record of format version ${JSON.stringify(version)}, and this release ` +
      `reads version ${RECORD_VERSION} and ${JOB_VERSION}. Upgrade decotool.`,
  );
}
