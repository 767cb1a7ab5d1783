// The shop of jobs, on the copy of the package that this folder has installed.
import * as installed from 'decotool';
import { jobShop as open, type JobShopOptions } from '../../adapters/job-shop.js';

export * from '../../adapters/job-shop.js';
export const jobShop = (options?: JobShopOptions) => open(options, installed);
