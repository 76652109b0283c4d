import { Transactional } from '@nestjs-cls/transactional';
import { Injectable } from '@nestjs/common';
import { Retry } from 'nestjs-sentinel';

/** Your repository, which writes within the current transaction. */
export abstract class Ledger {
  abstract add(account: string, amount: number): Promise<void>;
}

@Injectable()
export class TransfersService {
  constructor(private readonly ledger: Ledger) {}

  @Retry({ attempts: 3, backoff: 0 })
  @Transactional()
  async transfer(from: string, to: string, amount: number): Promise<void> {
    await this.ledger.add(from, -amount);
    await this.ledger.add(to, amount);
  }
}
