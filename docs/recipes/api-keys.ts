import type { SentinelModuleOptions } from 'nestjs-sentinel';

export interface KeyLimits {
  limit: number;
  intervalMs: number;
  blockMs: number;
}

/** Your database, behind a cache. */
export abstract class ApiKeys {
  abstract limitsOf(apiKey: string | undefined): Promise<KeyLimits | undefined>;
}

const USUAL: KeyLimits = { limit: 120, intervalMs: 60_000, blockMs: 0 };

/** For `SentinelModule.forRootAsync({ inject: [ApiKeys], useFactory: optionsFor })`. */
export function optionsFor(apiKeys: ApiKeys): SentinelModuleOptions {
  const read =
    (field: keyof KeyLimits) =>
    async (request: { user?: { apiKey: string } }): Promise<number> =>
      ((await apiKeys.limitsOf(request.user?.apiKey)) ?? USUAL)[field];
  return {
    http: {
      rateLimit: {
        name: 'api',
        key: 'user.apiKey',
        limit: read('limit'),
        per: read('intervalMs'),
        blockFor: read('blockMs'),
      },
    },
  };
}
