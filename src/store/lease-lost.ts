/** A write was refused because one of its leases is gone, so repeating it can't help. */
export class LeaseLost extends Error {
  readonly code = 'LEASE_LOST';
}
