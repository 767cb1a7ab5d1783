// Questions about Nest's records of its providers, which it calls wrappers.
import { Scope } from '@nestjs/common';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';

export function wrappersOf({ providers, controllers }: Module): InstanceWrapper[] {
  return [...providers.values(), ...controllers.values()].filter((wrapper) => !wrapper.isAlias);
}

export function isSingleton(wrapper: InstanceWrapper): boolean {
  return wrapper.isDependencyTreeStatic() && !wrapper.isTransient;
}

export function isBuilt(wrapper: InstanceWrapper): boolean {
  return wrapper.getInstanceByContextId(STATIC_CONTEXT).isResolved === true;
}

/** A module's own class is one of its providers from the start, and is built after the others are listed. */
export function isLoaded(module: Module, matters: (wrapper: InstanceWrapper) => unknown): boolean {
  const own = [module.getProviderByKey(module.metatype), ...wrappersOf(module).filter(matters)];
  return own.every(
    // Nest would remember a wrong answer if `isSingleton` asked it too early.
    (wrapper) =>
      isBuilt(wrapper) ||
      wrapper.isTransient ||
      treeOf(wrapper).some(({ scope }) => scope === Scope.REQUEST),
  );
}

/** A provider, and all that it is known to depend on. */
export function treeOf(top: InstanceWrapper | undefined): InstanceWrapper[] {
  const tree = new Set([top]);
  for (const wrapper of tree) {
    for (const dependency of wrapper?.getCtorMetadata() ?? []) tree.add(dependency);
    for (const property of wrapper?.getPropertiesMetadata() ?? []) tree.add(property.wrapper);
  }
  return [...tree].filter((wrapper) => wrapper !== undefined);
}
