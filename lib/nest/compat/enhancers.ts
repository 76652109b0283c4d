// Nest's inner files need it, and may be the first of Nest that an app loads.
import 'reflect-metadata';
import type { CanActivate, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import { GuardsConsumer } from '@nestjs/core/guards/guards-consumer.js';
import { GuardsContextCreator } from '@nestjs/core/guards/guards-context-creator.js';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { InterceptorsConsumer } from '@nestjs/core/interceptors/interceptors-consumer.js';
import { InterceptorsContextCreator } from '@nestjs/core/interceptors/interceptors-context-creator.js';
import { andThen } from '../../kernel/util/promises.js';
import { patch } from './patch.js';

const FOLLOWER = Symbol.for('nestjs-sentinel.follower');
const FIRST_GUARD = Symbol.for('nestjs-sentinel.first-guard');

export type Handle = () => Promise<unknown>;

/** Runs the app's interceptors around a handler. */
export type Intercept = (handle: Handle) => Promise<unknown>;

/** What goes with one call from our guard to the end of its handler. */
export interface Follower {
  /** What it throws replaces the guards' answer. */
  afterGuards(isAllowed: boolean): true | Promise<true>;
  /** @param intercept Undefined if the app has no interceptors for the handler. */
  run(handle: Handle, intercept: Intercept | undefined, instance: object): Promise<unknown>;
}

interface Carrier {
  [FOLLOWER]?: Follower;
}

/** Nest hands guards and interceptors the same list of arguments, except over HTTP. */
function carrierOf(args: unknown[], type: string | undefined): Carrier {
  return (type === 'http' ? args[0] : args) as Carrier;
}

/** For a call that has no handler of the app's. */
export function contextWithoutHandler(args: unknown[], type: string): ExecutionContext {
  const context = new ExecutionContextHost(args);
  context.setType(type);
  return context;
}

/** To be called from a guard. */
export function follow(context: ExecutionContext, follower: Follower): void {
  carrierOf(context.getArgs(), context.getType())[FOLLOWER] = follower;
}

export function isFollowed(context: ExecutionContext): boolean {
  return carrierOf(context.getArgs(), context.getType())[FOLLOWER] !== undefined;
}

/**
 * No public hook will do for these two. Nothing tells an enhancer that a later guard has rejected the call, and an
 * interceptor runs after an event stream has sent its status and cannot see a handler end once Nest has unsubscribed.
 */
export function installFollowing(): void {
  const guards = { owner: GuardsConsumer.prototype, label: 'GuardsConsumer.tryActivate', parameters: 5 } as const;
  patch(
    guards,
    (original) =>
      function (all, args, host, method, type) {
        const carrier = carrierOf(args, type);
        const verdict = original.call(this, all, args, host, method, type) as Promise<boolean>;
        const rejected = (): Promise<boolean> | boolean =>
          andThen(carrier[FOLLOWER]?.afterGuards(false), () => verdict);
        return verdict.then(
          (isAllowed) => (isAllowed ? (carrier[FOLLOWER]?.afterGuards(true) ?? true) : rejected()),
          rejected,
        );
      },
  );

  const owner = InterceptorsConsumer.prototype;
  patch(
    { owner, label: 'InterceptorsConsumer.intercept', parameters: 6 },
    (original) =>
      function (all, args, host, method, handle, type) {
        const follower = carrierOf(args, type)?.[FOLLOWER];
        const intercept = (inner: Handle): Promise<unknown> =>
          original.call(this, all, args, host, method, inner, type) as Promise<unknown>;
        return follower === undefined
          ? intercept(handle)
          : follower.run(handle, all.length > 0 ? intercept : undefined, host);
      },
  );
}

/** Nest leaves global guards out of a hybrid app's microservices without `inheritAppConfig`, and of some gateways. */
export function guardMessageHandlers(modules: ModulesContainer, guard: CanActivate): void {
  Object.assign(modules, { [FIRST_GUARD]: guard });
  const owner = GuardsContextCreator.prototype;
  patch(
    { owner, label: 'GuardsContextCreator.getGlobalMetadata', parameters: 0 },
    (original) =>
      function (...args) {
        const globals = original.apply(this, args) as object[];
        const own: object | undefined = this.container.getModules()[FIRST_GUARD];
        return own === undefined || globals.includes(own) ? globals : [own, ...globals];
      },
  );
}

/** A gateway's handler that has no interceptor may be called directly, where nothing could follow it. */
export function interceptGatewayHandlers(): void {
  const passThrough: NestInterceptor = { intercept: (_context, next) => next.handle() };
  const owner = InterceptorsContextCreator.prototype;
  patch(
    { owner, label: 'InterceptorsContextCreator.create', parameters: 3 },
    (original) =>
      function (host, method, ...rest) {
        const all = original.call(this, host, method, ...rest) as unknown[];
        const isFollowed =
          FIRST_GUARD in this.container.getModules() && Reflect.hasMetadata('websockets:message_mapping', method);
        return isFollowed && all.length === 0 ? [passThrough] : all;
      },
  );
}
