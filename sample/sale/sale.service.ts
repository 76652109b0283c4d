import { GoneException, Injectable } from '@nestjs/common';
import { SentinelResource, Timeout } from 'nestjs-sentinel';

export interface Offer {
  stock: number;
  source: 'live' | 'cached';
}

export interface Order {
  orderId: number;
}

const INITIAL_STOCK = 500;

@Injectable()
export class SaleService {
  private sold = 0;
  private lastSeenStock = INITIAL_STOCK;

  /** A stale figure is better than an error page, so a refused call gets the last one. */
  @SentinelResource({ value: 'sale.offer', blockHandler: 'cachedOffer' })
  async offer(): Promise<Offer> {
    this.lastSeenStock = INITIAL_STOCK - this.sold;
    return { stock: this.lastSeenStock, source: 'live' };
  }

  async cachedOffer(): Promise<Offer> {
    return { stock: this.lastSeenStock, source: 'cached' };
  }

  /** An order has no stand-in. With no handler, the client is told when to try again. */
  @SentinelResource('sale.order')
  @Timeout('5s')
  async order(): Promise<Order> {
    if (this.sold === INITIAL_STOCK) throw new GoneException('Sold out');
    return { orderId: ++this.sold };
  }
}
