import { Controller, Get, HttpException, Post, Req } from '@nestjs/common';
import { type Consumption, Sentinel } from 'nestjs-sentinel';

interface ApiRequest {
  user: { workspaceId: string; runsPerMonth: number };
}

@Controller('runs')
export class RunsController {
  constructor(private readonly sentinel: Sentinel) {}

  @Post()
  async run(@Req() request: ApiRequest): Promise<{ left: number }> {
    const { allowed, remaining, resetAt } = await this.spend(request, 1);
    if (!allowed) throw new HttpException(`No runs are left until ${new Date(resetAt).toISOString()}.`, 402);
    return { left: remaining };
  }

  @Get('usage')
  async usage(@Req() request: ApiRequest): Promise<Pick<Consumption, 'used' | 'limit' | 'resetAt'>> {
    const { used, limit, resetAt } = await this.spend(request, 0);
    return { used, limit, resetAt };
  }

  private spend({ user }: ApiRequest, cost: number): Promise<Consumption> {
    const quota = { limit: user.runsPerMonth, resets: 'monthly', timeZone: 'Europe/Paris' } as const;
    return this.sentinel.consume('runs', { key: user.workspaceId, cost, ...quota });
  }
}
