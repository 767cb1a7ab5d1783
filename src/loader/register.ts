// `node --import decotool/register app.ts` runs the whole project through the loader.
import { ask } from './hooks/install.js';

await ask({ type: 'claim-all' });
