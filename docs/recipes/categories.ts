import { Controller, Get, Post } from '@nestjs/common';
import { RateLimit } from 'nestjs-sentinel';

/** Your database. */
export abstract class Environments {
  abstract perMinute(environmentId: string, category: string): Promise<number | undefined>;
}

/** Your authentication puts these on the request. */
interface ApiRequest {
  user: { environmentId: string };
  environments: Environments;
  body: unknown[];
}

const Limited = (category: string, cost: number | ((request: ApiRequest) => number) = 1): MethodDecorator =>
  RateLimit({
    name: `api.${category}`,
    key: 'user.environmentId',
    limit: ({ user, environments }: ApiRequest) => environments.perMinute(user.environmentId, category),
    defaultLimit: 60,
    per: '1m',
    cost,
  });

@Controller()
export class EventsController {
  @Post('events')
  @Limited('trigger')
  trigger(): void {}

  @Post('events/bulk')
  @Limited('trigger', (request) => request.body.length)
  triggerMany(): void {}

  @Get('workflows')
  @Limited('configuration')
  workflows(): void {}
}
