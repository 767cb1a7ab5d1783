import { declareClasses } from './argument-classes.js';

declareClasses(1000);

export { default } from './class-validator.js';
