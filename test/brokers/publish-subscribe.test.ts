import { BROKERS } from '../../bench/support/brokers.js';
import { describeWith } from '../support/programs.js';
import { behavesAsAConsumer } from './contract.js';

for (const name of ['NATS', 'MQTT', 'Redis'])
  describeWith(BROKERS[name].program, name, () => void behavesAsAConsumer(name));
