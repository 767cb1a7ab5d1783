export { createConsole, type ConsoleHandler, type ConsoleOptions } from './create-console.js';
