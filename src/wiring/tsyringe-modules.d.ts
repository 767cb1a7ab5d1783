declare module 'tsyringe/dist/cjs/dependency-container.js' {
  export const instance: unknown;
  export const typeInfo: Map<unknown, unknown[]>;
}
