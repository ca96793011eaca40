// What the extension makes, the npm packages read, and the other way round.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

import * as ulid from 'ulid';
import * as uuid from 'uuid';

const COUNT = 1000;

// Evaluates SQL expressions of `value` for each of the values, and returns a row for each.
function select(expressions, values) {
  const sql = `SELECT json_agg(json_build_array(${expressions}) ORDER BY ordinality)
    FROM json_array_elements_text(:'values') WITH ORDINALITY AS t (value, ordinality)`;
  const options = ['-XAt', '-v', 'ON_ERROR_STOP=1', '-v', `values=${JSON.stringify(values)}`];
  const rows = JSON.parse(execFileSync('psql', options, { input: sql }));
  assert.equal(rows.length, COUNT);
  return rows;
}

const millis = (time) => `round(extract(epoch FROM ${time}) * 1000)`;
const make = (call) => select(call, Array(COUNT).fill(0)).flat();

// Unix milliseconds, evenly spread up to the given one.
const timesUntil = (last) =>
  Array.from({ length: COUNT }, (_, n) => last - Math.floor(last / COUNT) * n);

test('uuid accepts our UUIDs, and writes their time as we do', () => {
  const ours = make('snowflake_uuidv7()');
  for (const [id, msecs] of select(`value, ${millis('snowflake_uuid_time(value::uuid)')}`, ours)) {
    assert.ok(uuid.validate(id), id);
    assert.equal(uuid.version(id), 7);
    assert.equal(uuid.v7({ msecs }).slice(0, 15), id.slice(0, 15));
  }
});

for (const [version, last] of [
  ['v1', Date.UTC(5000, 0)],
  ['v6', Date.UTC(5000, 0)],
  ['v7', 2 ** 48 - 1],
]) {
  test(`we read the time of uuid's ${version}`, () => {
    const times = timesUntil(last);
    const theirs = times.map((msecs) => uuid[version]({ msecs, nsecs: 0 }));
    assert.deepEqual(select(millis('snowflake_uuid_time(value::uuid)'), theirs).flat(), times);
  });
}

test("we find no time in uuid's v4", () => {
  const theirs = Array.from({ length: COUNT }, () => uuid.v4());
  assert.deepEqual(select('snowflake_uuid_time(value::uuid)', theirs).flat(), Array(COUNT).fill(null));
});

const READINGS = `${millis('snowflake_ulid_time(value)')}, snowflake_ulid_to_uuid(value)`;
const read = (id) => [ulid.decodeTime(id), ulid.ulidToUUID(id).toLowerCase()];

test('ulid accepts our ULIDs, and reads them as we do', () => {
  const ours = make('snowflake_ulid()');
  assert.ok(ours.every((id) => ulid.isValid(id)));
  assert.deepEqual(select(READINGS, ours), ours.map(read));
});

test("we read ulid's ULIDs as it does, in either letter case", () => {
  const theirs = timesUntil(2 ** 48 - 1).map((time) => ulid.ulid(time));
  const typed = theirs.map((id, n) => (n % 2 === 0 ? id : id.toLowerCase()));
  assert.deepEqual(select(READINGS, typed), theirs.map(read));
});

test('we write a UUID as the ULID that ulid does', () => {
  const ids = Array.from({ length: COUNT }, () => uuid.v4());
  assert.deepEqual(
    select('snowflake_uuid_to_ulid(value::uuid)', ids).flat(),
    ids.map((id) => ulid.uuidToULID(id)),
  );
});
