// Prints the benchmark's rows: the recipe beside packages that ask no database.
import { Snowflake } from '@sapphire/snowflake';
import pg from 'pg';
import { v7 } from 'uuid';
import { idsFrom } from './ids.mjs';

const pool = new pg.Pool();
const local = new Snowflake(new Date('2024-01-01T00:00:00Z'));
const contenders = { 'block of 200': idsFrom(pool), '@sapphire/snowflake': () => local.generate(), 'uuid v7': () => v7() };
const count = 200_000;

for (const [name, next] of Object.entries(contenders)) {
  let began;
  for (let done = -count / 10; done < count; done++) {
    if (done === 0) began = performance.now();
    const id = next();
    if (id instanceof Promise) await id;
  }
  console.log(['an id in Node', name, 'ns/id', ((performance.now() - began) * 1e6) / count].join('\t'));
}
await pool.end();
