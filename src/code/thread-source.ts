/** The code of thread/, as one CommonJS script. The build fills it in: see scripts/bundle-thread.js. */
export const SOURCE: string = '';
