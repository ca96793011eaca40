-- Reads the measurements on standard input. The first contender of each work is its baseline.
CREATE TEMP TABLE measured (n serial, work text, contender text, unit text, value numeric);
\copy measured (work, contender, unit, value) FROM pstdin
WITH summary AS (
  SELECT work, contender, unit, min(n) AS n, count(*) AS rounds, min(value) AS minimum,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY value)::numeric AS median
  FROM measured GROUP BY 1, 2, 3
)
SELECT work, contender, rounds, round(minimum, 1) AS minimum, round(median, 1) AS median, unit,
  round(minimum / nullif(first_value(minimum) OVER same_work, 0), 3) AS min_ratio,
  round(median / nullif(first_value(median) OVER same_work, 0), 3) AS median_ratio
FROM summary WINDOW same_work AS (PARTITION BY work ORDER BY n)
ORDER BY min(n) OVER (PARTITION BY work), n;
