/** What a person is told once they have decided a call that a job made. */
export function jobGoesOn(jobId: string): string {
  return `This call is part of the job ${jobId}, which goes on when its run is resumed or its call is repeated, or by a worker.`;
}
