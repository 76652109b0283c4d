import { BadRequestException, Body, Controller, Injectable, Post, UnauthorizedException } from '@nestjs/common';
import { type Entry, Sentinel, SentinelEntry, type SentinelModuleOptions, SentinelResource } from 'nestjs-sentinel';

/** Your user store. */
export abstract class Passwords {
  abstract match(account: string, password: string): Promise<boolean>;
}

function accountOf(email: unknown): string {
  if (typeof email !== 'string') throw new BadRequestException('email must be text');
  return email.trim().toLowerCase();
}

export const options: SentinelModuleOptions = {
  http: { keys: { account: { stage: 'beforeGuards', read: (request) => accountOf(request.body?.email) } } },
  rules: {
    paramFlow: [
      { resource: 'POST /login', paramPath: 'ip', count: 20, durationInSec: 60 },
      { resource: 'password.check', paramIdx: 0, count: 5, durationInSec: 900, blockForSec: 900 },
    ],
    // An account's attempts take turns, so each knows how the one before it ended.
    bulkhead: [
      {
        resource: 'POST /login',
        type: 'queue',
        paramPath: 'keys.account',
        maxConcurrentPerKey: 1,
        maxConcurrent: 50,
        maxWaitMs: 5000,
      },
    ],
  },
};

@Injectable()
export class LoginService {
  constructor(
    private readonly passwords: Passwords,
    private readonly sentinel: Sentinel,
  ) {}

  @SentinelResource('password.check')
  async check(account: string, password: string, @SentinelEntry() entry?: Entry): Promise<void> {
    const isRight = await this.passwords.match(account, password).catch((error: unknown) => {
      entry?.settle(0); // Our outage is not the user's failure.
      throw error;
    });
    if (!isRight) throw new UnauthorizedException();
    this.unlock(account);
  }

  /** Also for support, and for a login by another way, such as a reset link. */
  unlock(email: string): void {
    this.sentinel.reset('password.check', accountOf(email));
  }
}

@Controller()
export class LoginController {
  constructor(private readonly logins: LoginService) {}

  @Post('login')
  async login(@Body('email') email: unknown, @Body('password') password: string): Promise<void> {
    await this.logins.check(accountOf(email), password);
  }
}
