# gnuplot -c test/bench/chart.gp MEASUREMENTS > docs/performance.svg
set terminal svg size 720,340 font "sans,12" background "white" noenhanced
set datafile separator tab
set title "One value per row: nanoseconds, best round"
set border 1
set grid xtics
set xtics nomirror
set ytics scale 0
set xrange [0:*]
set yrange [*:*] reverse
set offsets 0, graph 0.08, 0.6, 0.6
unset key
best = "< grep '^one per row' " . ARG1 . " | sort -t'\t' -k4,4g | awk -F'\t' '!seen[$2]++'"
plot best using ($4 / 2):0:($4 / 2):(0.35):(strstrt(strcol(2), "snowflake") ? 0x1f6fb2 : 0xaaaaaa):ytic(2) \
    with boxxyerror fill solid noborder linecolor rgb variable, \
  best using 4:0:(sprintf("%.0f", $4)) with labels left offset 0.5, 0
