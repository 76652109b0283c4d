import { RequestMethod, type Type, VERSION_NEUTRAL, VersioningType } from '@nestjs/common';
import {
  HOST_METADATA,
  METHOD_METADATA,
  MODULE_PATH,
  PATH_METADATA,
  VERSION_METADATA,
} from '@nestjs/common/constants.js';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';

/** A method of a controller or provider, which a transport may know as one of its handlers. */
export interface Candidate {
  readonly type: Type;
  readonly key: string;
  /** The function that Nest's decorators left their metadata on. */
  readonly method: object;
  readonly isController: boolean;
  /** The path that `RouterModule` gave its module. */
  readonly modulePath: string | undefined;
}

export interface Declaration {
  method: string;
  /** As Nest registers them: with the global prefix, the module's path and a version in the URI. */
  paths: string[];
  /** What else tells it from other handlers of these paths: hosts, and versions that are not in the URI. */
  conditions: string[];
}

function pathsOn(target: object): string[] {
  return [Reflect.getMetadata(PATH_METADATA, target) ?? []].flat().map((path: string) => path.replace(/^\/?/, '/'));
}

export function declarationOf(candidate: Candidate, config: ApplicationConfig): Declaration | undefined {
  const { type, method, modulePath, isController } = candidate;
  const requestMethod: RequestMethod | undefined = Reflect.getMetadata(METHOD_METADATA, method);
  if (!isController || requestMethod === undefined) return undefined;
  const versioningOptions = config.getVersioning();
  const route = {
    modulePath,
    versioningOptions,
    globalPrefix: config.getGlobalPrefix().replace(/^(?=[^/])/, '/'),
    controllerVersion: Reflect.getMetadata(VERSION_METADATA, type) ?? versioningOptions?.defaultVersion,
    methodVersion: Reflect.getMetadata(VERSION_METADATA, method),
  };
  const factory = new RoutePathFactory(config);
  const paths = pathsOn(type).flatMap((ctrlPath) =>
    pathsOn(method).flatMap((methodPath) => factory.create({ ctrlPath, methodPath, ...route }, requestMethod)),
  );
  const isVersionApart = versioningOptions !== undefined && versioningOptions.type !== VersioningType.URI;
  const versions = isVersionApart ? [factory.getVersion(route) ?? []].flat() : [];
  const conditions = [
    ...[Reflect.getMetadata(HOST_METADATA, type) ?? []].flat().map(String),
    ...versions.flatMap((version) => (version === VERSION_NEUTRAL ? [] : `v${String(version)}`)),
  ];
  return { method: RequestMethod[requestMethod], paths, conditions };
}

export function modulePathOf(module: object, { applicationId }: ModulesContainer): string | undefined {
  return Reflect.getMetadata(MODULE_PATH + applicationId, module) ?? Reflect.getMetadata(MODULE_PATH, module);
}
