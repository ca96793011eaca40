import assert from 'node:assert/strict';
import { Column, DataSource, Entity, PrimaryGeneratedColumn } from 'typeorm';

@Entity('orders')
class Order {
  @PrimaryGeneratedColumn({ type: 'bigint' })
  id!: string;

  @Column('text')
  item!: string;
}

@Entity('refunds')
class Refund {
  @PrimaryGeneratedColumn({ type: 'bigint' })
  id!: string;
}

const first = await new DataSource({ type: 'postgres', entities: [Order], synchronize: true }).initialize();
await first.destroy();
const source = await new DataSource({ type: 'postgres', entities: [Order, Refund], synchronize: true }).initialize();

const orders = source.getRepository(Order);
const saved = await orders.save(Array.from({ length: 1001 }, (_, n) => orders.create({ item: `bulk ${n}` })));
const pending = await source.driver.createSchemaBuilder().log();
assert.deepEqual(pending.upQueries, [], 'the next migration would be empty');

for (const { item, id } of saved) {
  console.log(`${item}|${id}`);
}
await source.destroy();
