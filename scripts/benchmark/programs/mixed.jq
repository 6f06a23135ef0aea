# Objects, sorting, grouping and JSON text.
reduce range(200) as $round (0; . + (
  [range(1000) | {name: "user\((. * 7919 + $round) % 1000)", host: (. % 7)}]
  | tojson | fromjson | sort_by(.name) | group_by(.host) | map(map(.name | length) | add) | add))
