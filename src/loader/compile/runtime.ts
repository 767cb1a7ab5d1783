// The code that compiled files carry with them, so that they need nothing from the compiler. These
// are function declarations, which are ready even when a cycle of imports calls into a file early.
import { ConfigError } from '../../core/errors.js';

const FUNCTIONS = {
  decorate: `(decorators, target, key, descriptor) {
  const isClass = arguments.length < 3;
  let result = isClass ? target : descriptor === null ? Object.getOwnPropertyDescriptor(target, key) : descriptor;
  for (const decorator of decorators.toReversed()) {
    if (decorator) result = (isClass ? decorator(result) : decorator(target, key, result)) || result;
  }
  if (!isClass && result) Object.defineProperty(target, key, result);
  return result;
}`,

  decorateParam: `(index, decorator) {
  return (target, key) => void decorator(target, key, index);
}`,

  // A class that is declared further down, or across a cycle of imports, can't be read yet. So a
  // parameter's type is looked up when it is asked for.
  design: `(types, target, key) {
  const read = (get) => {
    try {
      const value = get();
      return value === null ? undefined : typeof value === "function" ? value : Object;
    } catch {
      return Object;
    }
  };
  const lazily = (getters) => getters.reduce((list, get, index) => Object.defineProperty(list, index, {
    configurable: true,
    enumerable: true,
    get: () => read(get),
    set: (value) => Object.defineProperty(list, index, { value, writable: true }),
  }), []);
  for (const [name, get] of Object.entries(types)) {
    Reflect.defineMetadata?.("design:" + name, Array.isArray(get) ? lazily(get) : read(get), target, key);
  }
}`,

  // A class gets its written name back, since a minifier changes it and state is stored under it.
  sign: `(target, signature, key) {
  Reflect.defineProperty(target, Symbol.for("decotool.signature"), { value: signature, configurable: true });
  const own = Object.getOwnPropertyDescriptor(target, "name")?.value;
  if (signature.name === "default" ? own === "" : signature.kind === "class" && typeof own === "string") Reflect.defineProperty(target, "name", { value: signature.name });
  if (key) (globalThis[Symbol.for("decotool.classes")] ??= new Map()).set(key, target);
  return target;
}`,

  // Another file's class is found by key. Importing it could close a cycle that `import type` broke.
  classShape: `(name, key) {
  const find = () => globalThis[Symbol.for("decotool.classes")]?.get(key);
  return { kind: "class", name, get get() { return find() && find; } };
}`,

  // A mapped type of Nest's keeps no link to the classes that it was made from.
  mapped: `(make, kind) {
  return (...args) => Object.defineProperty(make(...args), Symbol.for("decotool.mapped"), { value: { kind, args }, configurable: true });
}`,

  schemas: `() {
  return (globalThis[Symbol.for("decotool.schemas")] ??= new Map());
}`,

  check: `(file, question) {
  return process.getBuiltinModule("module").createRequire(file)(file).ask(question);
}`,

  // Node finds only some of a CommonJS file's names, and none of a JSON file's.
  named: `(namespace, name, specifier) {
  const holder = name in namespace ? namespace : Object(namespace.default);
  if (name in holder) return holder[name];
  const error = new SyntaxError("'" + specifier + "' has no export named '" + name + "'.");
  Error.captureStackTrace(error, __decotool$$_named);
  throw error;
}`,

  // What tsc gives for `import *` or a default import, unless only Node's value has what the code reads.
  required: `(namespace, name, reads) {
  if (!("default" in Object(namespace))) return namespace;
  const all = namespace.default;
  const isCompiled = Boolean(all?.__esModule);
  const forTsc = name === "default" && isCompiled && "default" in all ? all.default : all;
  const forNode = name === "default" ? all : { ...all, ...namespace };
  if (name === "*" && !isCompiled && reads.includes("default")) return forNode;
  return reads.some((key) => !(key in Object(forTsc)) && key in Object(forNode)) ? forNode : forTsc;
}`,

  isMain: `() {
  try {
    return process.getBuiltinModule("module").createRequire(import.meta.url).resolve(process.argv[1]) === import.meta.filename;
  } catch {
    return false;
  }
}`,

  // What oxc expects of `using`: u and a add a resource, e is the body's error, d disposes.
  usingCtx: `() {
  const none = {}, stack = [];
  const add = (isAsync) => (value) => {
    const dispose = value == null ? () => {} : (isAsync && value[Symbol.asyncDispose]) || value[Symbol.dispose];
    if (typeof dispose !== "function") throw new TypeError("The value of a using declaration isn't disposable.");
    stack.push({ value, dispose, isAsync });
    return value;
  };
  const fail = (error) => {
    context.e = context.e === none ? error : Object.assign(new Error("An error was suppressed during disposal."), { name: "SuppressedError", error, suppressed: context.e });
  };
  const context = { e: none, u: add(false), a: add(true), d() {
    while (stack.length > 0) {
      const { value, dispose, isAsync } = stack.pop();
      try {
        const result = dispose.call(value);
        if (isAsync) return Promise.resolve(result).catch(fail).then(context.d);
      } catch (error) { fail(error); }
    }
    if (context.e !== none) throw context.e;
  } };
  return context;
}`,
};

// As long as oxc's `babelHelpers.`, so that swapping one for the other moves no column.
const PREFIX = '__decotool$$_';

/** The name by which compiled code calls one of the functions. */
export function runtimeName(name: keyof typeof FUNCTIONS): string {
  return PREFIX + name;
}

/** Appends the functions that the code calls. */
export function withRuntime(code: string, oxcHelpers: string[], file: string): string {
  const missing = oxcHelpers.find((name) => !Object.hasOwn(FUNCTIONS, name));
  if (missing) {
    throw new ConfigError(
      `${file} uses syntax that the loader can't compile (it needs ${missing}).`,
    );
  }
  let result = code;
  for (const [name, definition] of Object.entries(FUNCTIONS)) {
    result = result.replaceAll(`babelHelpers.${name}(`, () => `${PREFIX}${name}(`);
    if (result.includes(`${PREFIX}${name}(`)) result += `function ${PREFIX}${name}${definition}\n`;
  }
  return result;
}
