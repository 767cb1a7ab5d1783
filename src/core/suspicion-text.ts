/** Tells an approver why the guard on untrusted text asks. It has no lines if the guard didn't ask. */
export function suspicionLines({
  untrusted,
  unvouched = [],
}: {
  untrusted?: readonly string[] | undefined;
  unvouched?: readonly string[] | undefined;
}): string[] {
  if (!untrusted) return [];
  const from = untrusted.length > 0 ? untrusted.join(', ') : 'the application';
  return [
    `This conversation has read text that a stranger could have written, from ${from}.`,
    ...unvouched.map((name) => `The user's messages don't vouch for the argument ${name}.`),
  ];
}
