const THROTTLED =
  /throttl|rate.?limit|too many (requests|tokens, please)|resource_exhausted|^429 /i;
const OVERLOADED = /overloaded|service.?unavailable|^(503|529) /i;

/**
 * A provider may say that it is busy inside a stream that began with status 200. Given the error's
 * status, codes and message, this returns the HTTP status that it would have had, if it says so.
 */
export function busyStatus(said: string): 429 | 503 | undefined {
  if (said.includes('insufficient_quota')) return undefined;
  if (THROTTLED.test(said)) return 429;
  return OVERLOADED.test(said) ? 503 : undefined;
}
