import { Inject, Logger, Optional } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';

const MODULES = Symbol.for('nestjs-sentinel.modules');
/** Each app that imports `SentinelModule` provides it. */
export const SLOT_TOKEN = Symbol.for('nestjs-sentinel.slot-token');

const checkedApps = new WeakSet<ModulesContainer>();

function checkApp(this: object, modules: ModulesContainer | undefined): void {
  if (!(modules instanceof Map) || checkedApps.has(modules)) return;
  checkedApps.add(modules);
  const all = [...modules.values()];
  // A testing module is built on purpose from a few of the app's parts.
  const isTest = all.some(({ metatype }) => metatype?.name === 'RootTestModule');
  if (isTest || all.some(({ providers }) => providers.has(SLOT_TOKEN))) return;
  new Logger('Sentinel').warn(
    `${this.constructor.name} has Sentinel's decorators, but the app does not import SentinelModule, so nothing is ` +
      "protected. Add SentinelModule.forRoot() to the root module's imports.",
  );
}

/** Without the module, nothing of ours runs at boot. So the class itself checks, as Nest injects its properties. */
export function warnIfModuleIsMissing(prototype: object): void {
  if (MODULES in prototype) return;
  Object.defineProperty(prototype, MODULES, { set: checkApp });
  Inject(ModulesContainer)(prototype, MODULES);
  Optional()(prototype, MODULES);
}
