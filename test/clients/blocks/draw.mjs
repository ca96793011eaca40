// Drives the recipe as blocks.pl describes.
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { idsFrom } from './ids.mjs';

// As many applications do. It must not round the ids.
pg.types.setTypeParser(pg.types.builtins.INT8, Number);
const nextId = idsFrom(new pg.Pool().on('error', console.error));

async function draw(count) {
  const drawn = [];
  while (drawn.length < count) {
    try {
      drawn.push(await nextId());
    } catch (error) {
      console.error(error.message);
      await setTimeout(200);
    }
  }
  return drawn;
}

for await (const line of createInterface({ input: process.stdin })) {
  if (line === 'end') break;
  console.log((await Promise.all([1, 2, 3, 4].map(() => draw(Number(line))))).flat().join(' '));
}
process.exit();
